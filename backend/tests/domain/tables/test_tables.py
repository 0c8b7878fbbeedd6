import pytest

from pgvac.domain.problems import NotFound
from pgvac.domain.tables.tables import TableKey, xid_distance


@pytest.mark.parametrize(("key", "table_id"), [(TableKey(5, 6), "5-6"), (TableKey(5, 6, cluster=2), "5-6c2")])
def test_an_id_names_its_cluster_only_after_a_restore(key, table_id):
    assert (str(key), TableKey.parse(table_id)) == (table_id, key)


@pytest.mark.parametrize("text", ["orders", "5", "5-6c", "5-6\n", "5-12345678901"])
def test_other_text_is_not_a_table_id(text):
    with pytest.raises(NotFound, match="not a table id"):
        TableKey.parse(text)


def test_the_distance_between_xids_allows_for_wraparound():
    assert [xid_distance(10, 4), xid_distance(4, 10), xid_distance(4, 2**32 - 6)] == [6, -6, 10]
