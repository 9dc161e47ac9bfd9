"""The records, errors and limits that every other part shares."""
