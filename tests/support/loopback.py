"""Small servers on loopback: a stand-in for a cluster, a proxy that injects faults, a webhook."""

import json
import ssl
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address

import urllib3
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


@dataclass
class Request:
    method: str
    path: str
    headers: object
    body: bytes

    @property
    def is_write(self):
        return self.method != "GET" and "dryRun=All" not in self.path


def status(code, message="", **headers):
    body = {"kind": "Status", "status": "Failure", "code": code, "message": message}
    return code, body, {name.replace("_", "-"): value for name, value in headers.items()}


def self_signed():
    """A certificate for 127.0.0.1 and its key, as PEM."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "loopback")])
    now, day = datetime.now(UTC), timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(
            x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False
        )
        .sign(key, hashes.SHA256())
    )
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    return certificate.public_bytes(pem), key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, plain
    )


def tls_context(folder, certificate, key):
    (folder / "identity.pem").write_bytes(certificate + key)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "identity.pem")
    return context


@contextmanager
def serving(answer, tls=None):
    """Yields the URL. `answer(request)` gives (status, JSON, headers), or None to hang up."""

    class Handler(BaseHTTPRequestHandler):
        def handle_request(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            reply = answer(Request(self.command, self.path, self.headers, body))
            if reply is None:
                return
            code, content, headers = reply
            data = content if isinstance(content, bytes) else json.dumps(content).encode()
            with suppress(OSError):
                self.send_response(code)
                usual = {"Content-Type": "application/json", "Content-Length": len(data)}
                for name, value in (usual | headers).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(data)

        def log_message(self, *arguments):
            pass

    for method in ("GET", "POST", "PUT", "PATCH", "DELETE"):
        setattr(Handler, f"do_{method}", Handler.handle_request)
    ThreadingHTTPServer.request_queue_size = 64
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def proxying(api_server, interfere):
    """Yields a kubeconfig's text. `interfere(request, forward)` answers each request."""
    pool = urllib3.PoolManager(ca_certs=str(api_server.ca_file), retries=False, maxsize=16)

    def forward(request):
        headers = {k: request.headers[k] for k in ("Authorization", "Content-Type")}
        url = api_server.url + request.path
        answer = pool.request(request.method, url, body=request.body or None, headers=headers)
        return answer.status, answer.data, {}

    with serving(lambda request: interfere(request, forward)) as url:
        yield kubeconfig_text({"server": url}, {"token": "admin-token"})


def kubeconfig_text(cluster, user, name="test", **context):
    return json.dumps(
        {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": name,
            "clusters": [{"name": name, "cluster": cluster}],
            "users": [{"name": name, "user": user}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name, **context}}],
        }
    )
