from functools import reduce

from pgvac.domain.jobs.verbose_output import Notice, VerboseEvidence, relation_begun, weigh, why_skipped


def heard(*notices):
    return reduce(
        weigh,
        (Notice(severity, "00000", text, None, None, *source) for severity, text, *source in notices),
        VerboseEvidence(),
    )


def test_translated_messages_are_understood():
    launch = "vacuumparallel.c", "parallel_vacuum_process_all_indexes"
    evidence = heard(
        ("INFO", "Aufräumen von »t«", "vacuumlazy.c", "heap_vacuum_rel"),
        ("INFO", "geplant: 3, gestartet: 3", *launch),
        ("INFO", "geplant: 3, gestartet: 1", *launch),
        ("INFO", "geplant: 1, gestartet: 0", *launch),
    )
    assert (why_skipped(evidence, [], []), evidence.launch) == (None, (3, 1))


def test_an_unrelated_warning_is_neither_work_nor_a_skip():
    warning = ("WARNING", "cutoff is far in the past", "vacuum.c", "vacuum_get_cutoffs")
    assert why_skipped(heard(warning), [], []).detail == "The server found nothing to vacuum."
    assert why_skipped(heard(warning, ("INFO", "vacuuming", "vacuumlazy.c", "heap_vacuum_rel")), [], []) is None


def test_a_relation_is_named_in_any_languages_quotes():
    texts = ['vacuuming "d.s.a"b"', 'Aufräumen von »d.s.a"b« beginnt', 'nettoyage de « d.s.a"b »']
    notices = [Notice("INFO", "00000", text, None, None, "vacuumlazy.c", "heap_vacuum_rel") for text in texts]
    assert {relation_begun(notice) for notice in notices} == {'d.s.a"b'}
