import pytest

from pgvac.domain.settings.catalog import SERVER_SETTINGS
from pgvac.domain.settings.server_settings import configuration_snippet, side_effects, why_unchangeable
from tests.support.changes import setting

SETTINGS = {name: setting("1") for name in SERVER_SETTINGS} | {
    "autovacuum_worker_slots": setting("16"),
    "max_logical_replication_workers": setting("4"),
    "autovacuum_freeze_max_age": setting("200000000", needs_restart=True),
    "autovacuum_vacuum_cost_limit": setting("-1"),
    "vacuum_cost_limit": setting("200"),
}


@pytest.mark.parametrize(
    ("edits", "major", "words"),
    [
        ({"autovacuum_freeze_max_age": None}, 18, "only after a restart"),
        ({"autovacuum_work_mem": "63"}, 17, "to 64kB"),
        ({"autovacuum_work_mem": "64"}, 17, None),
        ({"autovacuum_work_mem": "64"}, 16, "to 1MB"),
        ({"autovacuum_work_mem": "-1"}, 16, None),
        ({"vacuum_failsafe_age": "999999999"}, 18, "skip indexes"),
        ({"vacuum_failsafe_age": "1000000000"}, 18, None),
        ({"autovacuum": "off"}, 18, "dead rows stay"),
        ({"autovacuum_max_workers": "17"}, 18, "Only 16 of the 17"),
        ({"autovacuum_max_workers": "16"}, 18, None),
        ({"pgvac.max_apply_workers": "3"}, 18, "At most 2 of the 3"),
        ({"pgvac.max_apply_workers": "2"}, 18, None),
        ({"pgvac.adaptive_cost_limit": "200"}, 18, "is 200 already"),
        ({"pgvac.adaptive_cost_limit": "200", "autovacuum_vacuum_cost_limit": "199"}, 18, None),
        ({"pgvac.adaptive_cost_limit": "0"}, 18, None),
    ],
)
def test_a_surprising_effect_gets_a_note(edits, major, words):
    notes = side_effects(edits, SETTINGS, major * 10_000)
    assert [words in note for note in notes] == ([True] if words else [])


def test_alter_system_is_refused_where_another_source_overrides_or_hides_it():
    sources = "default", "configuration file", "command line", "user", "database"
    assert [source for source in sources if why_unchangeable("x", setting("1", source))] == list(sources[2:])


def test_the_snippet_gives_units_in_comments():
    snippet = configuration_snippet({"maintenance_work_mem": "1048576", "autovacuum": None})
    assert snippet == "maintenance_work_mem = 1048576  # 1GB\n# remove autovacuum"
