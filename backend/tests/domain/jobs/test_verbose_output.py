from pgvac.domain.jobs.verbose_output import LOCK_NOT_AVAILABLE, ExpectedRelation, Notice, VerboseEvidence

ORDERS, TOAST = (
    ExpectedRelation("app", "s.orders", "s.orders"),
    ExpectedRelation("app", "pg_toast.t1", "its TOAST relation"),
)


def work(message):
    return Notice("INFO", "00000", message, None, None, "vacuumlazy.c", "heap_vacuum_rel")


def launch(message):
    return Notice("INFO", "00000", message, None, None, "vacuumparallel.c", "parallel_vacuum_process_all_indexes")


def warning(function, sqlstate="01000"):
    return Notice("WARNING", sqlstate, "skipping it", None, None, "vacuum.c", function)


def evidence_of(*notices):
    evidence = VerboseEvidence()
    for notice in notices:
        evidence.add(notice)
    return evidence


def test_success_needs_a_message_for_every_expected_relation():
    table, toast = work('vacuuming "app.s.orders"'), work('vacuuming "pg_toast.t1"')
    assert evidence_of(table, toast).why_skipped([ORDERS, TOAST]) is None
    assert evidence_of(table).why_skipped([ORDERS, TOAST]).detail.endswith(": its TOAST relation.")


def test_an_unrelated_warning_is_neither_work_nor_a_skip():
    unrelated = warning("vacuum_get_cutoffs")
    assert evidence_of(unrelated).why_skipped([]).detail == "The server found nothing to work on."
    assert evidence_of(unrelated, work("vacuuming")).why_skipped([]) is None


def test_a_statement_is_locked_out_only_if_it_did_no_work():
    locked = warning("vacuum_open_relation", LOCK_NOT_AVAILABLE)
    assert evidence_of(locked).locked_out
    partial = evidence_of(work('vacuuming "s.orders"'), locked)
    assert not partial.locked_out
    assert partial.why_skipped([ORDERS]).detail == "The server skipped part of the table: skipping it."


def test_a_skip_for_lack_of_privilege_says_what_to_grant():
    evidence = evidence_of(warning("vacuum_is_permitted_for_relation"))
    assert not evidence.locked_out
    assert "pg_maintain" in evidence.why_skipped([ORDERS]).hint


def test_rows_that_cannot_be_removed_are_summed_and_otherwise_unknown():
    messages = "tuples: 5 removed, 30 are dead but not yet removable", "12 dead row versions cannot be removed yet"
    assert evidence_of(*map(work, messages)).rows_not_removable == 42
    assert evidence_of(work("Tupel: 30 sind tot")).rows_not_removable is None


def test_translated_worker_counts_are_those_of_the_largest_and_most_starved_phase():
    messages = "geplant: 3, gestartet: 3", "gestartet: 1, geplant: 3", "geplant: 1, gestartet: 0"
    assert evidence_of(*map(launch, messages)).workers == (3, 1)


def test_a_relation_is_recognized_in_any_languages_quotes():
    messages = 'vacuuming "d.s.a"b"', 'Aufräumen von »d.s.a"b« beginnt', 'nettoyage de « d.s.a"b »'
    assert [evidence_of(work(message)).relations for message in messages] == [{'d.s.a"b'}] * 3
