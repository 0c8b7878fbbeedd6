import contextlib
import subprocess
from pathlib import Path

import pytest


def launch_on_slow_disk(pg, **settings):
    library, source = pg.folder / "slow_disk.so", Path(__file__).with_suffix(".c")
    subprocess.run(["cc", "-shared", "-fPIC", "-Wall", "-Werror", "-o", library, source, "-ldl"], check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LD_PRELOAD", str(library))
        return pg.launch(**settings)


@contextlib.contextmanager
def slow_to_reach(pg, path):
    (pg.data / "slow").symlink_to(path)
    try:
        yield
    finally:
        (pg.data / "slow").unlink()
