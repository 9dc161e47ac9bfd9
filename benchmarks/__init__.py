"""Measuring and fitting scripts. Run one with `python -m benchmarks.NAME`."""
