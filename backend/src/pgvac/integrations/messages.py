"""An alert, in the form that each kind of receiver takes. Names from a server stay text in all of them."""

import html
from datetime import datetime
from email.message import EmailMessage
from email.utils import format_datetime
from typing import Any

from pgvac.domain.alerts.alert_routes import Mail, Message

_SLACK_CHARACTERS = 3000
_SUMMARY_BYTES = 1024


def _headline(message: Message) -> str:
    words = f"{message.event.capitalize()} on {message.alert.server_name}: {message.alert.title}"
    line = "".join(character if character.isprintable() else " " for character in words)
    return line.encode()[:_SUMMARY_BYTES].decode(errors="ignore")


def _details(message: Message) -> str:
    lead = ["This has ended. It was last seen as follows."] * (message.event == "resolved")
    return "\n".join([*lead, *message.alert.details])


def for_slack(message: Message, link: str | None) -> dict[str, Any]:
    def section(text: str) -> dict[str, Any]:
        return {"type": "section", "text": {"type": "plain_text", "text": text[:_SLACK_CHARACTERS], "emoji": False}}

    blocks = [section(text) for text in (_headline(message), _details(message)) if text]
    if link:
        linked = {"type": "mrkdwn", "text": f"<{html.escape(link, quote=False)}|Open in pgvac>"}
        blocks.append({"type": "context", "elements": [linked]})
    return {"text": html.escape(_headline(message), quote=False), "mrkdwn": False, "blocks": blocks}


def for_pagerduty(message: Message, link: str | None, routing_key: str) -> dict[str, Any]:
    alert = message.alert
    event = {"routing_key": routing_key, "dedup_key": f"pgvac-{alert.id}"}
    if message.event == "resolved":
        return event | {"event_action": "resolve"}
    payload = {
        "summary": _headline(message),
        "source": alert.server_name,
        "severity": message.event,
        "timestamp": alert.started_at.isoformat(),
        "class": alert.rule,
        "custom_details": {"details": _details(message)},
    }
    links = [{"href": link, "text": "Open in pgvac"}] if link else []
    return event | {"event_action": "trigger", "client": "pgvac", "payload": payload, "links": links}


def for_webhook(message: Message, link: str | None) -> dict[str, Any]:
    alert = message.alert
    same = ("id", "server_id", "server_name", "rule", "severity", "title", "details")
    times = {"started_at": alert.started_at.isoformat(), "ended_at": alert.ended_at and alert.ended_at.isoformat()}
    told = {name: getattr(alert, name) for name in same} | times | {"url": link}
    return {"id": message.id, "event": message.event, "alert": told}


def for_mail(message: Message, link: str | None, mail: Mail, now: datetime) -> EmailMessage:
    letter = EmailMessage()
    letter["From"], letter["To"] = mail.sender, ", ".join(mail.recipients)
    # The library would decode what looks like an encoded word, line breaks included.
    letter["Subject"] = f"[pgvac] {_headline(message)}".replace("=?", "= ?")
    letter["Date"] = format_datetime(now)
    domain = mail.sender.rpartition("@")[2]
    letter["Message-ID"] = f"<{message.id}@{domain}>"
    letter["References"] = f"<{message.alert.id}@{domain}>"
    letter["Auto-Submitted"] = "auto-generated"
    letter.set_content("\n\n".join(filter(None, (_headline(message), _details(message), link))), cte="quoted-printable")
    return letter
