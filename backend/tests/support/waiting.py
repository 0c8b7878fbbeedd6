import time


def until(condition, timeout=45):
    """Polls until the condition returns something true, and returns that."""
    deadline, pause = time.monotonic() + timeout, 0.05
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still {result!r} after {timeout} s"
        time.sleep(pause)
        pause = min(pause * 1.2, 0.25)
    return result
