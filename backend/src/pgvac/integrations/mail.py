"""Sends one email over SMTP, and reports which recipients the mail server refused."""

import asyncio
import contextlib
import email.policy
from collections.abc import Sequence
from email.message import EmailMessage

import aiosmtplib

from pgvac.domain.alerts.alert_routes import Mail
from pgvac.integrations.clients import system_trust

# These come from RFC 5321, section 4.5.3.2. Giving up sooner on the answer to DATA would send the email twice.
_COMMAND_TIMEOUT_S, _DATA_TIMEOUT_S = 300, 600
_QUIT_TIMEOUT_S = 5

Refusals = dict[str, aiosmtplib.SMTPResponseException]


async def _transact(client: aiosmtplib.SMTP, sender: str, recipients: Sequence[str], message: EmailMessage) -> Refusals:
    refusals: Refusals = {}
    try:
        await client.connect()
        await client.mail(sender)
        for recipient in recipients:
            try:
                await client.rcpt(recipient)
            except aiosmtplib.SMTPRecipientRefused as refusal:
                refusals[recipient] = refusal
        if len(refusals) < len(recipients):
            await client.data(message.as_bytes(policy=email.policy.SMTP), timeout=_DATA_TIMEOUT_S)
    except aiosmtplib.SMTPResponseException as refusal:
        return dict.fromkeys(recipients, refusal) | refusals
    return refusals


async def send_email(mail: Mail, recipients: Sequence[str], message: EmailMessage) -> Refusals:
    """Returns the server's answer for each recipient that it refused. It has accepted the email for the others."""
    client = aiosmtplib.SMTP(
        hostname=mail.host,
        port=mail.port,
        username=mail.user,
        password=mail.password,
        use_tls=mail.security == "tls",
        start_tls=mail.security == "starttls",
        tls_context=await system_trust(),
        timeout=_COMMAND_TIMEOUT_S,
    )
    with contextlib.closing(client):
        refusals = await _transact(client, mail.sender, recipients, message)
        with contextlib.suppress(aiosmtplib.SMTPException, OSError):
            await asyncio.wait_for(client.quit(), _QUIT_TIMEOUT_S)
    return refusals
