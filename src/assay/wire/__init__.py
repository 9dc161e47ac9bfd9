"""The vendors' wire formats. Nothing here opens a connection or runs a check."""
