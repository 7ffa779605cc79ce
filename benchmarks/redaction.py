"""`topoplan plan` on 2,000 rotated TLS Secrets, against as many small Secrets."""

import base64
import random
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Result, report, run
from benchmarks.offline import plan

SECRET = """\
---
apiVersion: v1
kind: Secret
metadata:
  name: site-{number}
type: kubernetes.io/tls
data:
  tls.crt: {certificate}
  tls.key: {key}
"""


def encoded(rng: random.Random, label: str, is_large: bool) -> str:
    """Make a PEM block as large as that of a 2,048-bit RSA key, or 16 characters."""
    lines = "".join(base64.b64encode(rng.randbytes(48)).decode() + "\n" for _ in range(25))
    text = f"-----BEGIN {label}-----\n{lines}-----END {label}-----\n" if is_large else lines[:16]
    return base64.b64encode(text.encode()).decode()


def write_secrets(path: Path, is_large: bool) -> Path:
    rng = random.Random(path.name)
    with path.open("w") as file:
        for number in range(2_000):
            certificate = encoded(rng, "CERTIFICATE", is_large)
            key = encoded(rng, "PRIVATE KEY", is_large)
            file.write(SECRET.format(number=number, certificate=certificate, key=key))
    return path


def measure(folder: Path) -> Iterator[Result]:
    small, large = (
        run(plan(*(write_secrets(folder / name, is_large) for name in ("old", "new"))), (1,))
        for is_large in (False, True)
    )
    time, memory = large.seconds / small.seconds, large.peak_mb / small.peak_mb
    yield Result(
        "2,000 TLS Secrets against 2,000 small ones",
        f"{time:.2f} times the time ({large.seconds:.1f} s), "
        f"{memory:.2f} times the memory ({large.peak_mb:.0f} MB)",
        "at most 2 times each",
        max(time, memory) <= 2,
    )


if __name__ == "__main__":
    report(measure)
