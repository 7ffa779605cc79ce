"""Uploads at rest. They are encrypted whole, names included."""

import io

import orjson

from dashboard.core.crypto import decrypt, encrypt
from dashboard.core.fields import storable
from dashboard.core.uploads import Files
from dashboard.plans.models import Plan

SAVED_PLAN = "saved-plan"


def seal(files: Files) -> bytes:
    """One line that lists names and sizes, then the contents in that order."""
    listing = orjson.dumps([(storable(name), len(data)) for name, data in files])
    return encrypt(b"".join([listing, b"\n", *(data for _, data in files)]))


def stored_uploads(plan: Plan) -> dict[str, Files]:
    uploads = plan.uploads.exclude(side=SAVED_PLAN)
    return {upload.side: unseal(upload.sealed) for upload in uploads}


def stored_upload(plan: Plan, side: str) -> Files:
    return [file for upload in plan.uploads.filter(side=side) for file in unseal(upload.sealed)]


def unseal(sealed: bytes) -> Files:
    stream = io.BytesIO(decrypt(sealed))
    return [(name, stream.read(size)) for name, size in orjson.loads(stream.readline())]
