"""A chat model as the judge of what the checks leave in doubt, alone or as a panel. Its evidence is verified."""
