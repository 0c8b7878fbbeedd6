"""The benchmark of the estimates of a vacuum's end. `__main__` describes it."""
