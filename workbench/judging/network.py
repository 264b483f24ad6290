"""Proxies, certificates and broken connections, each by its name."""

import os
import ssl
from collections.abc import Iterator
from functools import cache
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import httpx2

from workbench.judging.completions import Problem, Unreachable
from workbench.model.errors import WorkbenchError

CHECK_THE_PROXY = "Check HTTPS_PROXY and HTTP_PROXY, or put the server's host into NO_PROXY."
PROXY_WANTS_A_LOGIN = (
    "The proxy wants a login (HTTP 407). Give it as in HTTPS_PROXY=http://USER:PASSWORD@HOST:PORT."
)


class NoProxy(Unreachable):
    """It is the proxy that cannot be reached."""


def client_options(url: str) -> dict[str, Any]:
    """How an HTTP client gets to this URL. Raises if the environment's settings cannot work."""
    proxies = {} if proxy_bypass(urlsplit(url).netloc) else getproxies()
    for scheme in ("http", "https", "all"):
        kind, has_a_kind, _ = proxies.get(scheme, "").partition("://")
        if has_a_kind and kind not in ("http", "https"):
            raise WorkbenchError(
                f"{scheme.upper()}_PROXY names a {kind} proxy, and only an HTTP proxy will do. "
                "Unset it, or put the server's host into NO_PROXY."
            )
        if not _is_an_address(proxies.get(scheme, "")):
            raise WorkbenchError(
                f"{scheme.upper()}_PROXY is no valid address. Write http://HOST:PORT, and in a "
                "password a # as %23 and a / as %2F."
            )
    named = (os.environ.get(variable) for variable in ("SSL_CERT_FILE", "SSL_CERT_DIR"))
    certificates = _certificates(*(name and os.path.abspath(name) for name in named))
    # A redirect would carry the case, and any custom header, to a host that nobody named.
    return {"verify": certificates, "trust_env": bool(proxies), "follow_redirects": False}


@cache
def _certificates(file: str | None, folder: str | None) -> ssl.SSLContext:
    """The authorities that these variables name, or the system's. Loading them is slow."""
    try:
        return httpx2.create_ssl_context()
    except OSError as error:
        variable = "SSL_CERT_FILE" if file else "SSL_CERT_DIR"
        raise WorkbenchError(
            f"The certificates that {variable} names cannot be read ({error.strerror}). "
            "Name a PEM file, or unset it."
        ) from None


def _is_an_address(proxy: str) -> bool:
    try:
        httpx2.URL(proxy if "://" in proxy else f"http://{proxy}")
    except httpx2.InvalidURL:
        return False
    return True


def connection_problem(error: BaseException, url: str) -> Problem:
    """Why a request got no response. Raises where trying again cannot help."""
    import aiohttp

    causes = list(_causes(error))
    for cause in reversed(causes):
        if isinstance(cause, ssl.SSLCertVerificationError):
            why = getattr(cause, "verify_message", None) or cause
            raise WorkbenchError(
                f"The certificate of {url} is not trusted ({why}). If your company has its own "
                "authority, name its PEM file in SSL_CERT_FILE."
            )
        if isinstance(cause, aiohttp.ClientHttpProxyError | httpx2.ProxyError):
            status = str(getattr(cause, "status", cause))[:3]
            if status == "407":
                raise WorkbenchError(PROXY_WANTS_A_LOGIN)
            if status.isdecimal():
                return NoProxy(0, f"The proxy does not connect to it (HTTP {status})")
        if getattr(cause, "reason", None) == "WRONG_VERSION_NUMBER":
            raise WorkbenchError(f"{url}, or the proxy before it, does not speak TLS. Try http://.")
    said = f"The connection failed: {type(causes[-1]).__name__}"
    if any(isinstance(c, httpx2.ConnectError | aiohttp.ClientConnectorError) for c in causes):
        return NoProxy(0, "The proxy cannot be reached") if has_proxy(url) else Unreachable(0, said)
    return Problem(0, said)


def has_proxy(url: str) -> bool:
    parts = urlsplit(url)
    return not (getproxies().keys().isdisjoint((parts.scheme, "all")) or proxy_bypass(parts.netloc))


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    """The error, and those that led to it. Each library wraps that of the one below."""
    seen = set()
    while error and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__
