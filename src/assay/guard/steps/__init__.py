"""The engine of recorded and live runs: what each step knows, what it claims, and its score."""
