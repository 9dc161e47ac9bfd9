"""Checking many cases: in worker processes, on a cluster, and again after an interruption."""
