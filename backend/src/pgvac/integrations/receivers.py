"""Hands one message to one receiver. No error repeats a URL's path, a secret or a web server's answer."""

import asyncio
import hashlib
import hmac
import json
from collections.abc import Sequence
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import aiosmtplib
import httpx2

from pgvac.domain.alerts.alert_routes import DeliveryAttempt, Mail, Message, PagerDuty, Receiver, Slack, shown
from pgvac.domain.problems import Reason
from pgvac.integrations import mail as smtp
from pgvac.integrations import messages
from pgvac.integrations.trust import system_trust

_WEB_ATTEMPT_S = 30
_CHECK = "Check the route's receiver, and that the console can reach it."
_EDIT = "Correct the route's receiver. Saving a route sends its refused alerts again."
# Request Timeout, Too Early and Too Many Requests. Any other 4xx would only come again.
_PASSING = (408, 425, 429)


def _printable(cause: object) -> str:
    return str(cause)[:300].encode(errors="replace").decode().replace("\x00", "?")


def _date(text: str) -> datetime | None:
    try:
        at = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return at if at.tzinfo else at.replace(tzinfo=UTC)


def asked_wait_s(headers: httpx2.Headers, now: datetime) -> float:
    """Retry-After gives seconds, or a time by the receiver's own clock."""
    text = headers.get("retry-after", "").strip()
    if text.isascii() and text.isdigit():
        return float(text)
    at = _date(text)
    return max((at - (_date(headers.get("date", "")) or now)).total_seconds(), 0) if at else 0


async def _post(url: str, body: dict[str, Any], now: datetime, secret: str | None = None) -> DeliveryAttempt:
    content = json.dumps(body).encode()
    headers = {"Content-Type": "application/json", "User-Agent": "pgvac"}
    if secret:
        stamp = str(int(now.timestamp()))
        signature = hmac.new(secret.encode(), f"{stamp}.".encode() + content, hashlib.sha256).hexdigest()
        headers |= {"X-Pgvac-Timestamp": stamp, "X-Pgvac-Signature": f"sha256={signature}"}
    async with (
        asyncio.timeout(_WEB_ATTEMPT_S),
        httpx2.AsyncClient(verify=await system_trust(), timeout=None) as client,
        client.stream("POST", url, content=content, headers=headers) as response,
    ):
        if response.is_success:
            return DeliveryAttempt()
        said = f"{response.url.host} answered with status {response.status_code}."
        wait_s = asked_wait_s(response.headers, now)
        if response.is_client_error and response.status_code not in _PASSING and not wait_s:
            return DeliveryAttempt(Reason(said, _EDIT), final=True)
        hint = "Give the final address: pgvac follows no redirect." if response.is_redirect else _CHECK
        return DeliveryAttempt(Reason(said, hint), wait_s=wait_s)


def _answered(host: str, answers: dict[str, str]) -> str:
    recipient, answer = next(iter(answers.items()))
    more = f" It refused {len(answers) - 1} more." * (len(answers) > 1)
    return f'{host} answered "{answer}" for {recipient}.{more}'


async def _mail(
    mail: Mail, message: Message, earlier: Sequence[Message], link: str | None, now: datetime
) -> DeliveryAttempt:
    left = [one for one in dict.fromkeys(mail.recipients) if not message.is_settled_for(one)]
    to = [one for one in left if all(before.is_settled_for(one) for before in earlier)]
    refusals = await smtp.hand_over(mail, to, messages.for_mail(message, link, mail, now)) if to else {}
    answers = {one: _printable(f"{refusal.code} {refusal.message}") for one, refusal in refusals.items()}
    reached = tuple(one for one in to if one not in refusals)
    refused = {one: answers.pop(one) for one, refusal in refusals.items() if refusal.code >= 500}
    if answers:
        return DeliveryAttempt(Reason(_answered(mail.host, answers), _CHECK), reached=reached, refused=refused)
    if waiting := [one for one in left if one not in to]:
        why = Reason(f"{waiting[0]} has yet to get an earlier message about this alert.", None)
        return DeliveryAttempt(why, reached=reached, refused=refused)
    ever = message.refused | refused
    return DeliveryAttempt(
        Reason(_answered(mail.host, ever), _EDIT) if ever else None, True, reached=reached, refused=refused
    )


async def send(
    receiver: Receiver, message: Message, earlier: Sequence[Message], public_url: str | None, now: datetime
) -> DeliveryAttempt:
    """`earlier` has the alert's messages that some of a mail's recipients have yet to get."""
    link = public_url and public_url + message.alert.path
    host = receiver.host if isinstance(receiver, Mail) else shown(receiver)
    try:
        if isinstance(receiver, Mail):
            return await _mail(receiver, message, earlier, link, now)
        if isinstance(receiver, Slack):
            return await _post(receiver.url, messages.for_slack(message, link), now)
        if isinstance(receiver, PagerDuty):
            return await _post(receiver.url, messages.for_pagerduty(message, link, receiver.routing_key), now)
        return await _post(receiver.url, messages.for_webhook(message, link), now, receiver.secret)
    except TimeoutError:
        said = f"{host} did not answer in time."
    except httpx2.ProtocolError:
        said = f"{host} gave no valid HTTP answer."
    except (httpx2.HTTPError, httpx2.InvalidURL, aiosmtplib.SMTPException, OSError, UnicodeError) as error:
        said = f"Cannot deliver to {host}: {_printable(error) or type(error).__name__}"
    return DeliveryAttempt(Reason(said, _CHECK))
