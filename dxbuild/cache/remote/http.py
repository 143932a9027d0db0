"""A shared cache on an HTTP server. This talks to one host, follows no redirect and quotes no answer."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPException, responses

import urllib3

from dxbuild.cache.remote.backend import Metered, Progress, Trouble, read_all
from dxbuild.cache.remote.traffic import CONNECTIONS

_SOCKET_SECONDS = 10  # frees a thread; the build itself stops waiting sooner
# A server may close a kept connection just as it is used, and a gateway may fail now and then.
_ONCE_MORE = urllib3.Retry(
    total=1, status_forcelist=(500, 502, 503, 504), raise_on_status=False, respect_retry_after_header=False
)
_CREDENTIALS = "set DXBUILD_REMOTE_CACHE_TOKEN, or put user:password@ in DXBUILD_REMOTE_CACHE"
_REMEDIES = {
    401: _CREDENTIALS,
    403: _CREDENTIALS,
    405: "let it accept PUT (in nginx: dav_methods)",
    413: "raise its limit on uploads (in nginx: client_max_body_size)",
    507: "free some space on it",
}


class Web:
    def __init__(self, url: str, authorization: str | None) -> None:
        """`url` has no credentials in it."""
        self.shown = url
        parts = urllib3.util.parse_url(url)
        self._path = (parts.path or "").rstrip("/")
        self._headers = {"Authorization": authorization} if authorization else {}
        secure = {"ssl_context": ssl.create_default_context()} if parts.scheme == "https" else {}
        self._pool = urllib3.connection_from_url(url, maxsize=CONNECTIONS, timeout=_SOCKET_SECONDS, **secure)
        self._takes_head = True

    def get(self, name: str, progress: Progress) -> bytes | None:
        with self._request("GET", name) as response:
            if response.status not in (200, 404):
                raise _refusal(response.status)
            data = read_all(response.read, progress)
            return data if response.status == 200 else None

    def has(self, name: str, size: int, progress: Progress) -> bool:
        if self._takes_head:
            with self._request("HEAD", name) as response:
                read_all(response.read, progress)
            if response.status not in (405, 501):
                return response.status == 200 and response.headers.get("Content-Length") in (None, str(size))
            self._takes_head = False
        return len(self.get(name, progress) or b"") == size

    def put(self, name: str, data: bytes, progress: Progress) -> None:
        headers = {"Content-Length": str(len(data)), "Content-Type": "application/octet-stream"}
        with self._request("PUT", name, Metered(data, progress), headers) as response:
            if not 200 <= response.status < 300:
                raise _refusal(response.status)
            read_all(response.read, progress)

    def close(self) -> None:
        self._pool.close()

    @contextmanager
    def _request(
        self, method: str, name: str, body: Metered | None = None, headers: dict[str, str] | None = None
    ) -> Iterator[urllib3.BaseHTTPResponse]:
        """A response that is read to its end gives its connection back."""
        try:
            with self._pool.urlopen(
                method,
                f"{self._path}/{name}",
                body,
                self._headers | (headers or {}),
                retries=_ONCE_MORE,
                redirect=False,
                preload_content=False,
                decode_content=False,
            ) as response:
                yield response
        except (urllib3.exceptions.HTTPError, HTTPException, OSError) as error:
            raise _failure(error) from None


def _refusal(status: int) -> Trouble:
    remedy = (
        "dxbuild follows no redirect: name the final URL" if 300 <= status < 400 else _REMEDIES.get(status)
    )
    return Trouble(f"answered {status} {responses.get(status, '')}".strip(), remedy)


def _failure(error: BaseException | None) -> Trouble:
    """Name the system's reason. Other exceptions may quote the server, which may quote the request."""
    while error:
        if isinstance(error, ssl.SSLCertVerificationError):
            remedy = "if your studio has its own authority, name its certificate in SSL_CERT_FILE"
            return Trouble(f"has a certificate that is not trusted: {error.verify_message}", remedy)
        if isinstance(error, OSError) and error.strerror:
            return Trouble(f"cannot be reached: {error.strerror}")
        error = error.__cause__ or error.__context__
    return Trouble("broke off its answer, or does not speak HTTP")
