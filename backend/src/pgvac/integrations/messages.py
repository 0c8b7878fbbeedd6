"""Formats a message for each kind of receiver. No receiver may read a name from a server as markup or a header."""

import html
from datetime import datetime
from email.message import EmailMessage
from email.utils import format_datetime
from typing import Any

from pgvac.domain.alerts.alert_routes import AlertMessage, Mail

_MAX_SLACK_CHARACTERS = 3000
_MAX_HEADLINE_BYTES = 1024


def _headline(message: AlertMessage) -> str:
    text = f"{message.event.capitalize()} on {message.alert.server_name}: {message.alert.title}"
    line = "".join(character if character.isprintable() else " " for character in text)
    return line.encode()[:_MAX_HEADLINE_BYTES].decode(errors="ignore")


def _details(message: AlertMessage) -> str:
    preface = ["This alert has ended. These were its last details."] if message.event == "resolved" else []
    return "\n".join([*preface, *message.alert.details])


def for_slack(message: AlertMessage, link: str | None) -> dict[str, Any]:
    def section(text: str) -> dict[str, Any]:
        return {"type": "section", "text": {"type": "plain_text", "text": text[:_MAX_SLACK_CHARACTERS], "emoji": False}}

    blocks = [section(text) for text in (_headline(message), _details(message)) if text]
    if link:
        link_text = {"type": "mrkdwn", "text": f"<{html.escape(link, quote=False)}|Open in pgvac>"}
        blocks.append({"type": "context", "elements": [link_text]})
    return {"text": html.escape(_headline(message), quote=False), "mrkdwn": False, "blocks": blocks}


def for_pagerduty(message: AlertMessage, link: str | None, routing_key: str) -> dict[str, Any]:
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


def for_webhook(message: AlertMessage, link: str | None) -> dict[str, Any]:
    alert = message.alert
    plain_fields = ("id", "server_id", "server_name", "rule", "severity", "title", "details")
    times = {"started_at": alert.started_at.isoformat(), "ended_at": alert.ended_at and alert.ended_at.isoformat()}
    fields = {name: getattr(alert, name) for name in plain_fields} | times | {"url": link}
    return {"id": message.id, "event": message.event, "alert": fields}


def for_mail(message: AlertMessage, link: str | None, mail: Mail, now: datetime) -> EmailMessage:
    email = EmailMessage()
    email["From"], email["To"] = mail.sender, ", ".join(mail.recipients)
    # The email package would decode text that looks like an encoded word, which could add a line break and a header.
    email["Subject"] = f"[pgvac] {_headline(message)}".replace("=?", "= ?")
    email["Date"] = format_datetime(now)
    domain = mail.sender.rpartition("@")[2]
    email["Message-ID"] = f"<{message.id}@{domain}>"
    email["References"] = f"<{message.alert.id}@{domain}>"
    email["Auto-Submitted"] = "auto-generated"
    email.set_content("\n\n".join(filter(None, (_headline(message), _details(message), link))), cte="quoted-printable")
    return email
