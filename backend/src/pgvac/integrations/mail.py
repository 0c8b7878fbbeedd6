"""Hands one letter to a mail server, and tells what became of it for each recipient."""

import asyncio
import contextlib
from collections.abc import Sequence
from email.message import EmailMessage
from email.policy import SMTP as ON_THE_WIRE

import aiosmtplib

from pgvac.domain.alerts.alert_routes import Mail
from pgvac.integrations.trust import system_trust

# From RFC 5321, section 4.5.3.2. Giving up on the answer to a letter's end would only send the letter twice.
_COMMAND_S, _DATA_S = 300, 600
_QUIT_S = 5

Answers = dict[str, aiosmtplib.SMTPResponseException]


async def _transact(client: aiosmtplib.SMTP, sender: str, to: Sequence[str], letter: EmailMessage) -> Answers:
    refusals: Answers = {}
    try:
        await client.connect()
        await client.mail(sender)
        for recipient in to:
            try:
                await client.rcpt(recipient)
            except aiosmtplib.SMTPRecipientRefused as refusal:
                refusals[recipient] = refusal
        if len(refusals) < len(to):
            await client.data(letter.as_bytes(policy=ON_THE_WIRE), timeout=_DATA_S)
    except aiosmtplib.SMTPResponseException as refusal:
        return dict.fromkeys(to, refusal) | refusals
    return refusals


async def hand_over(mail: Mail, to: Sequence[str], letter: EmailMessage) -> Answers:
    """Gives the server's answer for each recipient that it refused. It has taken the letter for the others."""
    client = aiosmtplib.SMTP(
        hostname=mail.host,
        port=mail.port,
        username=mail.user,
        password=mail.password,
        use_tls=mail.security == "tls",
        start_tls=mail.security == "starttls",
        tls_context=await system_trust(),
        timeout=_COMMAND_S,
    )
    with contextlib.closing(client):
        refusals = await _transact(client, mail.sender, to, letter)
        with contextlib.suppress(aiosmtplib.SMTPException, OSError):
            await asyncio.wait_for(client.quit(), _QUIT_S)
    return refusals
