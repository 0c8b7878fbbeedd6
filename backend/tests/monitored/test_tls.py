import shutil

from tests.support.certificates import self_signed
from tests.support.console import problem
from tests.support.waiting import until


def test_it_verifies_the_server_and_signs_in_with_a_certificate_for_monitoring_and_acting(
    new_pg, new_console, tmp_path
):
    pg = new_pg("stock")
    pg.dirty_table("t", rows=1000)
    files_by_name = {
        name: self_signed(tmp_path / f"{name}.pem", name) for name in ("server", "watcher", "owner", "stranger")
    }
    shutil.copy(files_by_name["server"], pg.folder)
    shutil.chown(pg.folder / "server.pem", pg.data.owner())
    (pg.folder / "clients.pem").write_text(files_by_name["watcher"].read_text() + files_by_name["owner"].read_text())
    (pg.data / "pg_hba.conf").write_text("local all all trust\nhostssl all all 127.0.0.1/32 cert\n")
    files = {"ssl_cert_file": "server", "ssl_key_file": "server", "ssl_ca_file": "clients"}
    pg.admin("ALTER SYSTEM SET ssl = on", *(f"ALTER SYSTEM SET {n} = '{pg.folder}/{f}.pem'" for n, f in files.items()))
    pg.stop()
    pg.start()

    def dsn(user, certificate=None, trusted="server"):
        file = files_by_name[certificate or user]
        tls = f"sslmode=verify-full sslrootcert={files_by_name[trusted]} sslcert={file} sslkey={file}"
        return f"host=127.0.0.1 port={pg.port} dbname=postgres user={user} {tls}"

    console = new_console(dsn("watcher"), "--action-dsn", dsn("owner"), "--allow-actions").ready()
    assert console.run_job(console.table("t"))["state"] == "succeeded"
    assert until(lambda: pg.value("SELECT max(client_dn) FROM pg_stat_ssl WHERE client_dn = '/CN=watcher'"))
    for wrong, words in (
        (dsn("watcher", trusted="stranger"), "certificate verify failed"),
        (dsn("watcher", certificate="owner"), "certificate authentication failed"),
    ):
        message = problem(console.http.post("/servers/check", json={"dsn": wrong}), 503)
        assert (words in message, "sslrootcert" in message) == (True, True), message
