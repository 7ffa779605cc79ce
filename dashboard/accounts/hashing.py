import hashlib


def hash_secret(secret: str) -> str:
    """For secrets of 256 random bits, which need neither a salt nor a slow hash."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
