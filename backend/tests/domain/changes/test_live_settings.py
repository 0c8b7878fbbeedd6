import pytest

from pgvac.domain.changes.live_settings import LiveSettings
from pgvac.domain.settings.server_settings import FileValues
from tests.support.changes import setting, settings_change

NAME, DEFAULT = "maintenance_work_mem", "65536"
UNREADABLE = object()


def server(loaded, written, **fields):
    """`loaded` and `written` are the values of ALTER SYSTEM that are in force and in the file."""
    in_files = None if written is UNREADABLE else FileValues(written, written or DEFAULT)
    file = "/data/postgresql.auto.conf" if loaded else None
    return LiveSettings({NAME: setting(loaded or DEFAULT, file=file, in_files=in_files, **fields)}, 180000)


def set_to(text, before=None, **fields):
    return settings_change(1, {NAME: before}, {NAME: text}, **fields)


@pytest.mark.parametrize(
    ("live", "requested", "is_sent"),
    [
        (server("2048", "2048"), "2048", False),
        (server(None, "2048"), "2048", True),
        (server("2048", None), "2048", True),
        (server(None, None), None, False),
        (server("2048", UNREADABLE), "2048", False),
        (server(None, UNREADABLE), None, True),
        (server(None, "2048", needs_restart=True, pending_restart=True), "2048", False),
        (server(None, "2048", needs_restart=True), "2048", True),
    ],
)
def test_a_value_is_sent_unless_it_is_known_to_be_written_and_accepted(live, requested, is_sent):
    assert (NAME in live.edits_to_send({NAME: requested}, None)) == is_sent


def test_an_unconfirmed_change_is_always_undone_when_the_file_cannot_be_read():
    unconfirmed = set_to("4096", before="2048", state="unconfirmed")
    assert server("2048", UNREADABLE).edits_to_send({NAME: "2048"}, unconfirmed) == {NAME: "2048"}


def test_the_old_value_counts_as_an_edit_only_after_a_confirmed_change():
    assert server(None, None).edited_since(set_to("2048")) == [NAME]
    assert server(None, None).edited_since(set_to("2048", state="unconfirmed")) == []
    assert server("2048", "2048").edited_since(set_to("2048")) == []


def test_the_note_has_the_value_in_force_with_its_unit():
    assert server("1048576", "1048576").describe_in_force({NAME: ""}) == f"In force: {NAME} = 1GB."
    waiting = server(None, "2048", needs_restart=True)
    assert waiting.describe_in_force({NAME: ""}) == f"Restart the server for {NAME}. Until then: {NAME} = 64MB."


@pytest.mark.parametrize(
    ("live", "made", "cluster", "expected"),
    [
        (server("2048", "2048"), set_to("2048"), 0, "temporary"),
        (server("2048", "2048"), set_to("2048"), 1, "temporary"),
        (server(None, None), set_to("2048"), 0, "old"),
        (server("2048", None), set_to("2048"), 0, "temporary"),
        (server("4096", "4096"), set_to("2048"), 0, None),
        (server(None, UNREADABLE), set_to("2048"), 0, "old"),
        (server(None, UNREADABLE), set_to("2048", state="unconfirmed"), 0, "temporary"),
        (server(None, None), set_to(None, before="2048"), 0, "temporary"),
        (server(None, None), set_to(None, before="2048"), 1, None),
        (LiveSettings({}, 180000), set_to("2048"), 0, "old"),
    ],
)
def test_which_value_an_expiry_finds(live, made, cluster, expected):
    texts = {"old": made.before[NAME], "temporary": made.after[NAME]}
    matching = [label for label, text in texts.items() if live.has_for_expiry(made, cluster, NAME, text)]
    assert matching == ([expected] if expected else [])


def test_a_temporary_value_stays_until_a_restart_only_if_the_server_started_with_it():
    made = set_to("2048")
    assert server("2048", None, needs_restart=True).stays_until_restart(made, NAME)
    assert not server(None, "2048", needs_restart=True).stays_until_restart(made, NAME)
    assert not server("2048", None).stays_until_restart(made, NAME)
