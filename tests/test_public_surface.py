from tests.public_surface import listed, offered


def test_the_public_surface_changes_only_on_purpose():
    assert offered() == listed(), "If the change is meant, run `python -m tests.public_surface`."
