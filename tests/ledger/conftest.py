import pytest

from assay.ledger import Event, Ledger
from tests.ledger.cluster import Cluster
from tests.ledger.support import record


@pytest.fixture(autouse=True)
def _throwaway_keys(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.delenv("ASSAY_LEDGER_KEY", raising=False)
    monkeypatch.delenv("ASSAY_LEDGER", raising=False)


@pytest.fixture(scope="session")
def cluster():
    with Cluster() as server:
        server.start()
        yield server


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.full)])
def new_location(request, tmp_path):
    if request.param == "postgres":
        return request.getfixturevalue("cluster").new_location
    paths = (str(tmp_path / f"store{number}" / "ledger.db") for number in range(10))
    return lambda: next(paths)


@pytest.fixture
def location(new_location):
    return new_location()


@pytest.fixture
def ledger(location):
    with Ledger(location) as opened:
        yield opened


@pytest.fixture
def filled(ledger):
    """Eight entries, with checkpoints at 3, 5, 7 and 8. Entry 7 erased entry 2."""
    ledger.record([record(f"Answer {n}.", id=f"r{n}", tags=["run=a"], sources=["Common."]) for n in range(3)])
    ledger.record([record(f"Answer {n}.", id=f"r{n}", tags=["run=b"], sources=[f"Own {n}."]) for n in (3, 4)])
    ledger.append([Event("model_call", {"prompt": "Hello"}, parent=3), Event("note", {"text": "Alone"})])
    ledger.redact(2, why="Asked for.")
    return ledger
