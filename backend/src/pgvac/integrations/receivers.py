"""Sends one message to one receiver. No error repeats a URL's path, a secret or the body of a web server's answer."""

import asyncio
import hashlib
import hmac
import json
from collections.abc import Sequence
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from typing import Any

import aiosmtplib
import httpx2

from pgvac.domain.alerts.alert_routes import (
    AlertMessage,
    DeliveryAttempt,
    Mail,
    PagerDuty,
    Receiver,
    Slack,
    public_address,
)
from pgvac.domain.problems import Reason, Unavailable
from pgvac.domain.words import plural, printable
from pgvac.integrations import messages
from pgvac.integrations.clients import http_client
from pgvac.integrations.mail import send_email

_HTTP_TIMEOUT_S = 30
# Any other 4xx status would only be repeated at the next attempt.
_RETRYABLE_CLIENT_ERRORS = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_EARLY, HTTPStatus.TOO_MANY_REQUESTS)
_FIRST_PERMANENT_SMTP_CODE = 500
_MAX_QUOTED_LENGTH = 300
_CHECK_HINT = "Check the route's receiver, and that pgvac can reach it."
_EDIT_HINT = "Correct the route's receiver. Saving a route sends its refused alerts again."


def _parse_http_date(text: str) -> datetime | None:
    try:
        at = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return at if at.tzinfo else at.replace(tzinfo=UTC)


def retry_after_s(headers: httpx2.Headers, now: datetime) -> float:
    """Retry-After is either a number of seconds, or a time by the receiver's own clock."""
    text = headers.get("retry-after", "").strip()
    if text.isascii() and text.isdigit():
        return float(text)
    retry_at, receiver_now = _parse_http_date(text), _parse_http_date(headers.get("date", "")) or now
    return max((retry_at - receiver_now).total_seconds(), 0) if retry_at else 0


async def _post(url: str, body: dict[str, Any], now: datetime, secret: str | None = None) -> DeliveryAttempt:
    content = json.dumps(body).encode()
    headers = {"Content-Type": "application/json", "User-Agent": "pgvac"}
    if secret:
        timestamp = str(int(now.timestamp()))
        signature = hmac.new(secret.encode(), f"{timestamp}.".encode() + content, hashlib.sha256).hexdigest()
        headers |= {"X-Pgvac-Timestamp": timestamp, "X-Pgvac-Signature": f"sha256={signature}"}
    async with (
        asyncio.timeout(_HTTP_TIMEOUT_S),
        await http_client() as client,
        client.stream("POST", url, content=content, headers=headers) as response,
    ):
        if response.is_success:
            return DeliveryAttempt()
        detail = f"{response.url.host} answered with status {response.status_code}."
        wait_s = retry_after_s(response.headers, now)
        if response.is_client_error and response.status_code not in _RETRYABLE_CLIENT_ERRORS and not wait_s:
            return DeliveryAttempt(Reason(detail, _EDIT_HINT), final=True)
        hint = "Use the final address, since pgvac follows no redirect." if response.is_redirect else _CHECK_HINT
        return DeliveryAttempt(Reason(detail, hint), wait_s=wait_s)


def _describe_refusals(host: str, answers: dict[str, str]) -> str:
    recipient, answer = next(iter(answers.items()))
    others = f" It also refused {plural(len(answers) - 1, 'other recipient')}." if len(answers) > 1 else ""
    return f'{host} answered "{answer}" for {recipient}.{others}'


async def _send_mail(
    mail: Mail, message: AlertMessage, earlier: Sequence[AlertMessage], link: str | None, now: datetime
) -> DeliveryAttempt:
    unsettled = [recipient for recipient in dict.fromkeys(mail.recipients) if not message.is_settled_for(recipient)]
    # Each recipient gets an alert's messages in order.
    ready = [recipient for recipient in unsettled if all(before.is_settled_for(recipient) for before in earlier)]
    refusals = await send_email(mail, ready, messages.for_mail(message, link, mail, now)) if ready else {}
    reached = tuple(recipient for recipient in ready if recipient not in refusals)
    refused: dict[str, str] = {}
    deferred: dict[str, str] = {}
    for recipient, refusal in refusals.items():
        answers = refused if refusal.code >= _FIRST_PERMANENT_SMTP_CODE else deferred
        answers[recipient] = printable(f"{refusal.code} {refusal.message}"[:_MAX_QUOTED_LENGTH])

    error, final = None, False
    if deferred:
        error = Reason(_describe_refusals(mail.host, deferred), _CHECK_HINT)
    elif waiting := [recipient for recipient in unsettled if recipient not in ready]:
        error = Reason(f"{waiting[0]} has not yet received an earlier message about this alert.", None)
    elif all_refused := message.refused | refused:
        error, final = Reason(_describe_refusals(mail.host, all_refused), _EDIT_HINT), True
    return DeliveryAttempt(error, final, reached=reached, refused=refused)


async def send(
    receiver: Receiver, message: AlertMessage, earlier: Sequence[AlertMessage], public_url: str | None, now: datetime
) -> DeliveryAttempt:
    """`earlier` lists the alert's earlier messages that some of a mail's recipients have not yet received."""
    link = public_url and public_url + message.alert.path
    host = receiver.host if isinstance(receiver, Mail) else public_address(receiver)
    try:
        if isinstance(receiver, Mail):
            return await _send_mail(receiver, message, earlier, link, now)
        if isinstance(receiver, Slack):
            return await _post(receiver.url, messages.for_slack(message, link), now)
        if isinstance(receiver, PagerDuty):
            return await _post(receiver.url, messages.for_pagerduty(message, link, receiver.routing_key), now)
        return await _post(receiver.url, messages.for_webhook(message, link), now, receiver.secret)
    except TimeoutError:
        detail = f"{host} did not answer in time."
    except Unavailable as problem:
        return DeliveryAttempt(problem.reason)
    except httpx2.ProtocolError:
        detail = f"{host} gave no valid HTTP answer."
    except (httpx2.HTTPError, httpx2.InvalidURL, aiosmtplib.SMTPException, OSError, UnicodeError) as error:
        detail = f"pgvac cannot deliver to {host}: {printable(str(error)[:_MAX_QUOTED_LENGTH]) or type(error).__name__}"
    return DeliveryAttempt(Reason(detail, _CHECK_HINT))
