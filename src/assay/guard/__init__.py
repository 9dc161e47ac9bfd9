"""The one path: policy, checks, decision and record."""
