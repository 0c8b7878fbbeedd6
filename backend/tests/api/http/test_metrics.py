import contextlib
import json
import re
import subprocess
from pathlib import Path

import httpx2
import pytest
from prometheus_client.parser import text_string_to_metric_families

from pgvac.demo.cluster import free_port
from tests.support.console import ADMIN_TOKEN, problem
from tests.support.postgres import ROOT
from tests.support.waiting import until

RULES = ROOT / "deploy/prometheus/rules.yml"
ODD_NAME = 'a "b" \\ {c}'


def scraped(console):
    families = text_string_to_metric_families(console.http.get(f"{console.url}/metrics").text)
    samples = [sample for family in families for sample in family.samples]
    assert {sample.labels.pop("server") for sample in samples} == {ODD_NAME}
    return {" ".join([s.name[6:], *(v for k, v in s.labels.items() if k != "server_id")]): s.value for s in samples}


def test_metrics_follow_the_server_and_are_left_out_while_it_is_down(new_pg, new_console):
    pg = new_pg()
    pg.sql("CREATE TABLE t ()")
    console = new_console(pg, "--name", ODD_NAME).ready()
    problem(console.client().get(f"{console.url}/metrics"), 401)
    console.run_job(console.table("t"))
    with pg.connect() as conn:
        conn.execute("BEGIN; SELECT pg_current_xact_id()")
        pg.use_xids(500)
        metrics = until(lambda: m if (m := scraped(console)).get("horizon_held_xid_age", 0) > 500 else None)
    assert (metrics["server_up"], metrics["jobs_ended_total succeeded"], metrics["autovacuum_max_workers"]) == (1, 1, 3)
    assert metrics["wraparound_limit xid"] == 2**31 - 1 - 3_000_000
    assert ("wraparound_used members" in metrics, "blind_spots optional" in metrics) == (False, True)
    assert set(re.findall(r"pgvac_\w+", RULES.read_text())) <= set(
        re.findall(r"# TYPE (\w+)", console.http.get(f"{console.url}/metrics").text)
    )
    pg.stop()
    metrics = until(lambda: m if (m := scraped(console))["server_up"] == 0 else None)
    names = {name.split()[0] for name in metrics} - {"alerts_firing"}
    assert names == {"server_up", "expiries_late", "jobs", "jobs_ended_total"}


@pytest.mark.long
def test_a_real_prometheus_scrapes_it_and_accepts_the_rules(new_pg, new_console, tmp_path):
    subprocess.run(["promtool", "test", "rules", Path(__file__).with_name("prometheus_rules.yml")], check=True)
    console, address = new_console(new_pg(), "--name", ODD_NAME).ready(), f"127.0.0.1:{free_port()}"
    subprocess.run(
        ["promtool", "check", "metrics"], input=console.http.get(f"{console.url}/metrics").content, check=True
    )
    job = {"job_name": "pgvac", "scrape_interval": "1s", "authorization": {"credentials": ADMIN_TOKEN}}
    job["static_configs"] = [{"targets": [console.url.removeprefix("http://")]}]
    (tmp_path / "config.yml").write_text(json.dumps({"rule_files": [str(RULES)], "scrape_configs": [job]}))
    flags = [
        f"--config.file={tmp_path}/config.yml",
        f"--storage.tsdb.path={tmp_path}/tsdb",
        f"--web.listen-address={address}",
    ]

    def answer():
        with contextlib.suppress(httpx2.TransportError):
            response = httpx2.get(f"http://{address}/api/v1/query?query=pgvac_server_up", timeout=60, trust_env=False)
            return response.is_success and response.json()["data"]["result"]
        return None

    with subprocess.Popen(["prometheus", *flags]) as prometheus:
        try:
            [series] = until(answer)
        finally:
            prometheus.terminate()
    assert (series["metric"]["server"], series["value"][1]) == (ODD_NAME, "1")
