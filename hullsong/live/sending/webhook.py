"""Post an alert to a webhook."""

import asyncio
import socket
import ssl
from functools import cache
from ipaddress import ip_address
from urllib.parse import quote

import httpx

from hullsong.errors import HullsongError
from hullsong.live.sending.failure import Failure, no_answer, refusal
from hullsong.live.sending.library_logs import withheld_logs

_MAX_PORT = 65535


def check_webhook(url: str) -> None:
    """The message cannot name the address, as a malformed one may hide a password anywhere."""
    if not _is_well_formed(url):
        raise HullsongError(
            "The webhook's address is not well formed: write it as https://HOST/PATH or "
            "https://USER:PASSWORD@HOST/PATH, with %23, %2F and %3F for #, / and ? in a "
            "password."
        )


def _is_well_formed(url: str) -> bool:
    try:
        parsed = httpx.URL(url)
        has_host = bool(parsed.host) and "%" not in parsed.host
    except (httpx.InvalidURL, ValueError):
        return False
    has_port = parsed.port is None or 0 < parsed.port <= _MAX_PORT
    # In "user:12/34@host", the user would be called as a host, and be sent the password.
    is_cut_password = parsed.port and "." not in parsed.host and b"@" in parsed.raw_path
    return has_host and has_port and not is_cut_password and "@" not in parsed.fragment


def post(url: str, event_id: str, message: str, deadline_s: float) -> Failure | None:
    """httpx's timeouts apply to each read, so only cancelling limits the whole exchange."""
    try:
        with withheld_logs():
            posting = asyncio.wait_for(_post(httpx.URL(url), event_id, message), deadline_s)
            status = asyncio.run(posting)
    except TimeoutError:
        return no_answer(deadline_s)
    except (httpx.ConnectError, httpx.ProxyError) as error:
        return Failure(f"Cannot connect to the receiver: {_cause(error)}.", is_down=True)
    except httpx.TransportError:
        return Failure("The receiver broke off, or did not answer in HTTP.")
    return None if httpx.codes.is_success(status) else refusal(status)


async def _post(url: httpx.URL, event_id: str, message: str) -> int:
    """The answer's body is never read."""
    headers = {"Content-Type": "application/json", "Idempotency-Key": quote(event_id, safe=":")}
    uses_proxy = not _is_this_machine(url.host)
    async with (
        httpx.AsyncClient(verify=_certificates(), timeout=None, trust_env=uses_proxy) as client,
        client.stream("POST", url, content=message.encode(), headers=headers) as response,
    ):
        return response.status_code


@cache
def _certificates() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def _is_this_machine(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _cause(error: BaseException | None) -> str:
    while error is not None:
        if isinstance(error, httpx.ProxyError):
            return "the proxy refused"
        if isinstance(error, socket.gaierror):
            return "its host name is not known"
        if isinstance(error, ssl.SSLCertVerificationError):
            return "its certificate is not trusted"
        if isinstance(error, ssl.SSLError):
            return "it does not answer in HTTPS"
        error = error.__cause__ or error.__context__
    return "it is not listening, or cannot be reached"
