"""Reading the files that users have, as they saved them."""
