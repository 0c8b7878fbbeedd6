import pytest

from pgvac.domain.servers.connection_errors import (
    PERMANENT_RETRY_S,
    TRANSIENT_RETRY_S,
    UNRECOGNISED_RETRY_S,
    why_no_connection,
)

FAILED = 'connection failed: connection to server at "10.0.0.1", port 5432 failed:'


@pytest.mark.parametrize(
    ("message", "retry_s", "scope", "hint"),
    [
        (
            "remaining connection slots are reserved for roles with the SUPERUSER",
            TRANSIENT_RETRY_S,
            "server",
            "max_conn",
        ),
        ('too many connections for role "password"', TRANSIENT_RETRY_S, "server", "ALTER ROLE"),
        ("the database system is in recovery mode", TRANSIENT_RETRY_S, "server", "recovering"),
        ('database "too many clients" does not exist', PERMANENT_RETRY_S, "database", "dropped"),
        ('role "certificate" does not exist', PERMANENT_RETRY_S, "server", "user name"),
        ("tut mir leid, schon zu viele Verbindungen", UNRECOGNISED_RETRY_S, "database", "log"),
    ],
)
def test_the_cause_comes_from_the_message_and_never_from_a_quoted_name_in_it(message, retry_s, scope, hint):
    cause = why_no_connection(f"{FAILED} FATAL:  {message}").cause
    assert (cause.retry_s, cause.scope, hint in cause.hint) == (retry_s, scope, True)


def test_of_several_hosts_the_primarys_error_is_reported():
    lines = (
        f"{FAILED} server is in hot standby mode",
        "Multiple connection attempts failed. All failures were:",
        f"- host: 'a', port: '5432', hostaddr: '10.0.0.1': {FAILED} FATAL:  sorry, too many clients already",
        f"- host: 'b', port: '5432', hostaddr: '10.0.0.2': {FAILED} server is in hot standby mode",
    )
    assert why_no_connection("\n".join(lines)).reason.detail == (
        'connection to server at "10.0.0.1", port 5432 failed: FATAL: sorry, too many clients already.'
    )
