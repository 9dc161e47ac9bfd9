"""The built-in checks: a module or folder for each."""
