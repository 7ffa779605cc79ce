"""Tell this machine from others, to decide where a connection may go without TLS."""

from ipaddress import ip_address


def is_loopback(host: str) -> bool:
    """`host` is a name or an address, without a port."""
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"
