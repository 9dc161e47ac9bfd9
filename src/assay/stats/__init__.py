"""Statistical tests, intervals and measures of accuracy."""
