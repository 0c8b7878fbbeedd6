from datetime import timedelta

import pytest

from pgvac.domain.configuration import PreviouslyConfigured, ProbedServer
from pgvac.domain.restores.clusters import ClusterIdentity, KnownCluster, is_other_cluster, was_rewound
from tests.support.values import START

KNOWN = KnownCluster(0, "1", next_xid=1000, highest_oid=17_000)
LATER = START + timedelta(seconds=1)


@pytest.mark.parametrize(
    ("identity", "another", "rewound"),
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
def test_a_restore_is_told_from_a_restart_or_a_crash(identity, another, rewound):
    assert (is_other_cluster(KNOWN, identity), was_rewound(KNOWN, identity)) == (another, rewound)


@pytest.mark.parametrize(
    ("configured", "same"),
    [
        (ProbedServer(None, "db:5432", "1", LATER), True),
        (ProbedServer(None, "10.0.0.1:5432", "1", START), True),
        (ProbedServer("shop", "db:5432"), True),
        (ProbedServer("shop", "db:5432", "2", LATER), False),
        (ProbedServer(None, "standby:5432", "1", LATER), False),
        (ProbedServer(None, "db:5432"), False),
    ],
    ids=["another user", "another host name", "down", "behind one pooler", "its standby", "down and unnamed"],
)
def test_a_configured_server_keeps_its_history_only_if_it_is_the_same_server(configured, same):
    assert PreviouslyConfigured("id", "destination", "shop", "db:5432", "1", START).is_same(configured) is same
