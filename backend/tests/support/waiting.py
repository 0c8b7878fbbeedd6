import time


def until(condition, timeout=45):
    """Polls until the condition gives something true, and gives that."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still {result!r} after {timeout} s"
        time.sleep(0.05)
    return result
