"""Makes temporary changes, and lets a test decide when they fall due."""

import contextlib
import sqlite3
from datetime import UTC, datetime, timedelta

from tests.support.waiting import until


def in_hours(hours=1):
    return (datetime.now(UTC) + timedelta(hours=hours)).isoformat()


def temporary(console, table=None, **values):
    """Without a table, this changes the server's settings."""
    path = f"/tables/{table['id']}/reloptions" if table else "/settings"
    response = console.http.patch(console.base + path, json={"set": values, "expires_at": in_hours()})
    assert response.status_code == 200, response.text
    return response.json()


def fall_due(console, *changes):
    at = f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S.%f}"
    with contextlib.closing(sqlite3.connect(console.data_dir / "pgvac.db", timeout=30)) as store, store:
        statement = "UPDATE changes SET expires_at = ? WHERE id = ? AND expires_at IS NOT NULL"
        store.executemany(statement, [(at, change["id"]) for change in changes])
    # This request changes nothing, but makes the console check its expiries.
    console.http.delete(f"{console.base}/findings/none/snooze")


def row_of(console, change):
    [row] = [row for row in console.changes() if row["id"] == change["id"]]
    return row


def ended(console, change):
    return until(lambda: None if (row := row_of(console, change))["expires_at"] else row)


def late_findings(console):
    return [finding for finding in console.get(f"{console.base}/findings")["items"] if finding["rule"] == "late_expiry"]


def reported(console, words):
    def matching(page):
        late = [finding for finding in page["items"] if finding["rule"] == "late_expiry"]
        return [finding for finding in late if words in " ".join(finding["evidence"])]

    [finding] = matching(console.wait_for("findings", matching))
    return finding


def open_alerts(console):
    alerts = console.get("/alerts")["items"]
    return [alert for alert in alerts if alert["rule"] == "late_expiry" and not alert["ended_at"]]
