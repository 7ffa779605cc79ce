"""Small inputs, and ways to wrap them up."""

import io
import tarfile

from urllib3 import encode_multipart_formdata


def config_maps(count=1, value="new", name="settings"):
    return "---\n".join(
        f"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}-{n}\ndata:\n  mode: {value}\n"
        for n in range(count)
    )


def tar_gz(files, **attributes):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=1) as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            for attribute, value in attributes.items():
                setattr(entry, attribute, value)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return buffer.getvalue()


def post_plan(member, desired=None, headers=None, **fields):
    """A side is one file's text, or a dict of files by path. Django's client would drop folders."""
    from django.test import Client

    parts = []
    for name, value in {"desired": desired, **fields}.items():
        if name in ("desired", "base", "current"):
            files = {f"{name}.yaml": value} if isinstance(value, str | bytes) else value or {}
            parts += [(name, file) for file in files.items()]
        else:
            parts += [(name, str(one)) for one in (value if isinstance(value, list) else [value])]
    body, content_type = encode_multipart_formdata(parts)
    headers = {"Authorization": f"Bearer {member.secret}", **(headers or {})}
    return Client().generic("POST", "/api/v1/plans", body, content_type, headers=headers)


def planned(member, desired, **fields):
    """Upload, run the jobs, and return what GET /plans/{id} says."""
    from tests.support.jobs import run_jobs

    response = post_plan(member, desired, **fields)
    assert response.status_code == 202, response.text
    run_jobs()
    return member.get(f"/plans/{response.json()['id']}").json()
