"""Benchmarks of the console. Run each from backend/, as python -m bench.NAME."""
