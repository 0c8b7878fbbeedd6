import subprocess
from pathlib import Path

import pytest


class WrongClock:
    """Shifts the time of day for the processes that are started with `env`, and for no other."""

    def __init__(self, folder, ahead_s=0):
        library, source = folder / "wrong_clock.so", Path(__file__).with_suffix(".c")
        subprocess.run(["cc", "-shared", "-fPIC", "-Wall", "-Werror", "-o", library, source], check=True)
        self._link = folder / "clock"
        self.env = {"LD_PRELOAD": str(library), "WRONG_CLOCK": str(self._link)}
        self.set(ahead_s)

    def set(self, ahead_s):
        (new := self._link.with_suffix(".new")).symlink_to(str(ahead_s))
        new.replace(self._link)


def launch_with_wrong_clock(pg, ahead_s=0, **settings):
    clock = WrongClock(pg.folder, ahead_s)
    with pytest.MonkeyPatch.context() as patch:
        for name, value in clock.env.items():
            patch.setenv(name, value)
        pg.launch(**settings)
    return clock
