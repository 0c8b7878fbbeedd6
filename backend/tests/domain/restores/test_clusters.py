from datetime import timedelta

import pytest

from pgvac.domain.configuration import NamedBefore, Seen
from pgvac.domain.restores.clusters import ClusterIdentity, KnownCluster, is_another, went_back
from pgvac.domain.tables.tables import TableKey
from tests.support.values import START

KNOWN = KnownCluster(0, "1", next_xid=1000, highest_oid=17_000)
LATER = START + timedelta(seconds=1)


@pytest.mark.parametrize(
    ("found", "another", "back"),
    [
        (ClusterIdentity("1", 1000, 16_000), False, False),
        (ClusterIdentity("2", 2000, 20_000), True, False),
        (ClusterIdentity("1", 990, 24_576), False, False),
        (ClusterIdentity("1", 990, 17_000), False, True),
        (ClusterIdentity(None, 1000, None), False, False),
        (ClusterIdentity(None, 990, None), False, True),
    ],
    ids=["restart", "dump", "crash", "base backup", "restart, unreadable", "restore, unreadable"],
)
def test_what_makes_another_cluster(found, another, back):
    assert (is_another(KNOWN, found), went_back(KNOWN, found)) == (another, back)


@pytest.mark.parametrize(
    ("seen", "same"),
    [
        (Seen(None, "db:5432", "1", LATER), True),
        (Seen(None, "10.0.0.1:5432", "1", START), True),
        (Seen("shop", "db:5432"), True),
        (Seen("shop", "db:5432", "2", LATER), False),
        (Seen(None, "standby:5432", "1", LATER), False),
        (Seen(None, "db:5432"), False),
    ],
    ids=["another user", "another host name", "down", "behind one pooler", "its standby", "down and unnamed"],
)
def test_which_configured_server_keeps_its_history(seen, same):
    assert NamedBefore("id", "destination", "shop", "db:5432", "1", START).is_same(seen) is same


def test_the_first_clusters_ids_are_those_that_were_released():
    assert [str(TableKey(5, 6, cluster)) for cluster in (0, 2)] == ["5-6", "5-6c2"]
    assert TableKey.parse("5-6c2") == TableKey(5, 6, 2)
