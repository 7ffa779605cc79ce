"""Receives uploaded files: in memory only, within the limits, and with their folder paths."""

import io
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.core.files.uploadhandler import FileUploadHandler, SkipFile, StopUpload
from django.core.handlers.wsgi import LimitedStream
from django.http import HttpRequest, HttpResponseBase
from django.http.multipartparser import MultiPartParser, MultiPartParserError

from dashboard.core.errors import InvalidError, TooLargeError
from diffs.model.limits import MEGABYTE

# Each file's relative path, and its content.
Files: TypeAlias = list[tuple[str, bytes]]

_PART_HEADER_BYTES = 512
_TAIL_BYTES = 1024


def uploaded_files(request: HttpRequest, field: str) -> Files:
    """The files of one form field. Raises TooLargeError if the request passed a limit."""
    files = request.FILES.getlist(field)
    if refusal := _refusal(request):
        raise refusal
    if any(request.POST.getlist(field)):
        message = f"Send `{field}` as a file with a name, as in: curl -F {field}=@app.yaml"
        raise InvalidError(message, field=field)
    return [(file.path, file.content) for file in files if isinstance(file, _Upload)]


def check_declared_size(request: HttpRequest) -> None:
    """Refuse, without reading it, a body that cannot be within the limits."""
    length = request.headers.get("Content-Length", "")
    if length.isdecimal() and int(length) > _largest_body():
        raise _too_many_bytes()


def _refusal(request: HttpRequest) -> TooLargeError | None:
    return next((h.refusal for h in request.upload_handlers if isinstance(h, UploadHandler)), None)


def _largest_body() -> int:
    files = settings.LIMITS.max_upload_mb * MEGABYTE
    headers = settings.LIMITS.max_files * _PART_HEADER_BYTES
    return int(files + headers + settings.DATA_UPLOAD_MAX_MEMORY_SIZE)


def _too_many_bytes() -> TooLargeError:
    limit = settings.LIMITS.max_upload_mb
    return TooLargeError(f"The upload is larger than {limit} MB (TOPOPLAN_MAX_UPLOAD_MB).")


class _Upload(UploadedFile):
    def __init__(self, path: str, content: bytes) -> None:
        super().__init__(io.BytesIO(content), "upload", size=len(content))
        self.path = path
        self.content = content


class UploadHandler(FileUploadHandler):
    """Past a limit it drops files but reads on, so that a form can keep what was typed."""

    def __init__(self, request: HttpRequest) -> None:
        super().__init__(request)
        self.refusal: TooLargeError | None = None
        self._request = request
        self._chunks: list[bytes] = []
        self._files = self._bytes = 0

    def new_file(self, *args: Any, **kwargs: Any) -> None:
        super().new_file(*args, **kwargs)
        if not (getattr(self._request, "auth", None) or self._request.user.is_authenticated):
            raise StopUpload(connection_reset=True)
        self._files += 1
        if self._files > (limit := settings.LIMITS.max_files):
            message = f"The upload has more than {limit:,} files (TOPOPLAN_MAX_FILES)."
            self.refusal = TooLargeError(message)
            raise SkipFile if self._files <= 2 * limit else StopUpload

    def receive_data_chunk(self, raw_data: bytes, start: int) -> None:
        self._bytes += len(raw_data)
        if self._bytes > settings.LIMITS.max_upload_mb * MEGABYTE:
            self.refusal = _too_many_bytes()
            self._chunks.clear()
            raise SkipFile
        self._chunks.append(raw_data)

    def file_complete(self, file_size: int) -> UploadedFile:
        content = b"".join(self._chunks)
        self._chunks.clear()
        return _Upload(self.file_name or "", content)


class _PathKeepingParser(MultiPartParser):
    def sanitize_file_name(self, file_name: str) -> str:
        """Django keeps only the last part. The loader checks the path, and no file is written."""
        return file_name


class _TailKeepingStream:
    def __init__(self, stream: Any) -> None:
        self._stream = stream
        self.tail = b""

    def read(self, size: int) -> bytes:
        data: bytes = self._stream.read(size)
        self.tail = (self.tail + data[-_TAIL_BYTES:])[-_TAIL_BYTES:]
        return data


def _parse(request: HttpRequest, meta: dict[str, Any], body: Any) -> Any:
    if "chunked" in request.headers.get("Transfer-Encoding", "").lower():
        # Django reads no further than the declared length, and none was declared.
        meta = meta | {"CONTENT_LENGTH": _largest_body()}
        body = LimitedStream(meta["wsgi.input"], _largest_body())
    stream: Any = _TailKeepingStream(body)
    parsed = _PathKeepingParser(meta, stream, request.upload_handlers, request.encoding).parse()
    # Django keeps the parts that came before a broken connection, and does not say so.
    closing = f"--{(request.content_params or {}).get('boundary')}--".encode()
    if stream.tail and closing not in stream.tail and not _refusal(request):
        raise MultiPartParserError("the upload was cut short")
    return parsed


def upload_middleware(
    get_response: Callable[[HttpRequest], HttpResponseBase],
) -> Callable[[HttpRequest], HttpResponseBase]:
    def install_parser(request: HttpRequest) -> HttpResponseBase:
        request.parse_file_upload = partial(_parse, request)  # type: ignore[method-assign]
        return get_response(request)

    return install_parser
