import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from tests.support.console import PGVAC, clean_env
from tests.support.postgres import bindir
from tests.support.waiting import until


def alive(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


@pytest.mark.parametrize("loaded", [True, False])
def test_ctrl_c_leaves_nothing_behind(tmp_path, loaded):
    log = tmp_path / "log"
    with log.open("w") as output:
        command = [PGVAC, "demo", "--port", "0", "--bindir", bindir("patched")]
        demo = subprocess.Popen(command, stdout=output, stderr=output, env=clean_env())
    try:
        until(lambda: ("The demo is at" if loaded else "Loading") in log.read_text(), timeout=150)
        folder = Path(re.search(r"host=(\S+)", log.read_text())[1])
        postmaster = int((folder / "data/postmaster.pid").read_text().split()[0])
        assert alive(postmaster)
    finally:
        demo.send_signal(signal.SIGINT)
    assert demo.wait(30) == 0
    assert (alive(postmaster), folder.exists()) == (False, False)
    assert "Traceback" not in log.read_text()
