"""Typed facts and claims, with their spans. One reader serves every check."""
