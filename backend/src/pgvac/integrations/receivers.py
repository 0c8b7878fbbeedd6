"""Hands one message to one receiver. No error repeats a URL's path, a secret or a web server's answer."""

import asyncio
import hashlib
import hmac
import json
from datetime import datetime
from typing import Any

import aiosmtplib
import httpx2

from pgvac.domain.alert_routes import Mail, Message, PagerDuty, Receiver, Slack, shown
from pgvac.domain.problems import Unavailable
from pgvac.integrations import messages
from pgvac.integrations.trust import system_trust

_ATTEMPT_S = 10
_CHECK = "Check the route's receiver, and that the console can reach it."


async def _post(url: str, body: dict[str, Any], now: datetime, secret: str | None = None) -> None:
    content = json.dumps(body).encode()
    headers = {"Content-Type": "application/json", "User-Agent": "pgvac"}
    if secret:
        stamp = str(int(now.timestamp()))
        signature = hmac.new(secret.encode(), f"{stamp}.".encode() + content, hashlib.sha256).hexdigest()
        headers |= {"X-Pgvac-Timestamp": stamp, "X-Pgvac-Signature": f"sha256={signature}"}
    async with (
        httpx2.AsyncClient(verify=await system_trust(), timeout=None) as client,
        client.stream("POST", url, content=content, headers=headers) as response,
    ):
        if not response.is_success:
            hint = "Give the final address: pgvac follows no redirect." if response.is_redirect else _CHECK
            raise Unavailable(f"{response.url.host} answered with status {response.status_code}.", hint)


async def _mail(mail: Mail, message: Message, link: str | None, now: datetime) -> None:
    # Some recipients may be refused. Another attempt would only repeat it to the rest.
    await aiosmtplib.send(
        messages.for_mail(message, link, mail, now),
        sender=mail.sender,
        recipients=mail.recipients,
        hostname=mail.host,
        port=mail.port,
        username=mail.user,
        password=mail.password,
        use_tls=mail.security == "tls",
        start_tls=mail.security == "starttls",
        tls_context=await system_trust(),
    )


async def send(receiver: Receiver, message: Message, public_url: str | None, now: datetime) -> None:
    link = public_url and public_url + message.alert.path
    host = receiver.host if isinstance(receiver, Mail) else shown(receiver)
    try:
        async with asyncio.timeout(_ATTEMPT_S):
            if isinstance(receiver, Mail):
                await _mail(receiver, message, link, now)
            elif isinstance(receiver, Slack):
                await _post(receiver.url, messages.for_slack(message, link), now)
            elif isinstance(receiver, PagerDuty):
                await _post(receiver.url, messages.for_pagerduty(message, link, receiver.routing_key), now)
            else:
                await _post(receiver.url, messages.for_webhook(message, link), now, receiver.secret)
    except TimeoutError:
        raise Unavailable(f"{host} did not answer within {_ATTEMPT_S} seconds.", _CHECK) from None
    except httpx2.ProtocolError:
        raise Unavailable(f"{host} gave no valid HTTP answer.", _CHECK) from None
    except (httpx2.HTTPError, httpx2.InvalidURL, aiosmtplib.SMTPException, OSError, UnicodeError) as error:
        cause = (str(error) or type(error).__name__)[:300].encode(errors="replace").decode()
        raise Unavailable(f"Cannot deliver to {host}: {cause}", _CHECK) from None
