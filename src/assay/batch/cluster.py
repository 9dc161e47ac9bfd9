"""A pool of workers on a Dask cluster. The scheduler runs a task again if its worker is lost."""

import hashlib
import logging
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

from assay.batch.workers import run_task
from assay.core.errors import AssayError, InputError, MissingExtraError
from assay.models.async_bridge import on_spare_loop

try:
    import dask
    from distributed import Client, KilledWorker, Security, rpc
    from distributed.utils import silence_logging_cmgr
except ModuleNotFoundError:
    raise MissingExtraError("cluster", "checking on a cluster") from None

_PATIENCE = "distributed.comm.timeouts.connect"
_CENSUS_SECONDS = 1.0
_ADDRESS = "a scheduler's address, such as tcp://127.0.0.1:8786"
_SAME_ASSAY = "Install the same Assay, and any checks of your own, on every worker, and restart them"


@cache
def _build() -> str:
    """A digest of Assay's own files, since two installs from git may share a version number and still differ."""
    root, digest = Path(__file__).parents[1], hashlib.sha256()
    paths = (path.relative_to(root) for path in root.rglob("[!.]*.*"))
    for name in sorted(path.as_posix() for path in paths if "__pycache__" not in path.parts):
        digest.update(hashlib.sha256((root / name).read_bytes()).digest())
    return digest.hexdigest()[:12]


def run_if_same(build: str, job: bytes, packed: bytes) -> bytes:
    """Each task asks, since a worker may join at any time."""
    if build != _build():
        raise AssayError(f"a worker has another Assay (build {_build()}; this one is {build}). {_SAME_ASSAY}")
    return run_task(job, packed)


def _entry() -> Callable[[str, bytes, bytes], bytes]:
    """A nested function travels by value, so the scheduler needs no Assay, and a worker without it can say so."""

    def assay(build: str, job: bytes, packed: bytes) -> bytes:
        from assay.batch.cluster import run_if_same

        return run_if_same(build, job, packed)

    return assay


async def _kind_of(address: str) -> str:
    async with rpc(address, connection_args=Security().get_connection_args("client")) as server:
        return str((await server.identity())["type"])


def _connect(address: object, patience: float) -> Client:
    """The address is tried first, since a client waits for ever on an open, silent port such as a dashboard's."""
    if not (isinstance(address, str) and (address := address.strip())):
        raise InputError(f"a cluster is a distributed.Client or {_ADDRESS}")
    try:
        kind = on_spare_loop(_kind_of(address), patience)
    except (ValueError, OverflowError) as error:
        raise InputError(f"`{address}` is not {_ADDRESS}: {error}") from None
    except OSError as error:
        raise AssayError(f"no Dask scheduler answered at {address} in {patience:g} seconds; give {_ADDRESS}") from error
    if kind != "Scheduler":
        raise InputError(f"{address} is a Dask {kind.lower()}; give {_ADDRESS}")
    return Client(address, set_as_default=False, name="assay")


class Cluster:
    def __init__(self, cluster: str | Client) -> None:
        self._patience = dask.utils.parse_timedelta(dask.config.get(_PATIENCE))
        self._is_lent = isinstance(cluster, Client)
        self._client = cluster if isinstance(cluster, Client) else _connect(cluster, self._patience)
        self._entry, self._order = _entry(), count(step=-1)
        self._threads, self._counted = 0, -_CENSUS_SECONDS

    @property
    def slots(self) -> int:
        """An empty cluster is given work too, since one that scales itself starts workers only then."""
        return max(1, self._census())

    def submit(self, job: bytes, packed: bytes) -> Any:
        key = f"assay-{uuid.uuid4().hex}"
        with self._reaching():
            return self._client.submit(self._entry, _build(), job, packed, key=key, priority=next(self._order))

    def result(self, future: Any) -> bytes:
        staffed = time.monotonic()
        while time.monotonic() - staffed <= self._patience:
            with self._reaching(), suppress(TimeoutError):
                return bytes(future.result(_CENSUS_SECONDS))
            if self._census():
                staffed = time.monotonic()
        raise AssayError(
            f"the cluster has had no worker for {self._patience:g} seconds; start one with `dask worker ADDRESS`"
        )

    def close(self) -> None:
        if not self._is_lent:
            with silence_logging_cmgr(logging.CRITICAL):  # a lost scheduler is reported once, and with no traceback
                self._client.close()

    def _census(self) -> int:
        if time.monotonic() - self._counted >= _CENSUS_SECONDS:
            with self._reaching():
                threads = self._client.nthreads(callback_timeout=self._patience)
            self._threads, self._counted = sum(threads.values()), time.monotonic()
        return self._threads

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except ImportError as error:
            raise AssayError(f"a worker cannot run the checks: {error}. {_SAME_ASSAY}") from error
        except KilledWorker as error:
            raise AssayError("several workers died on the same cases, perhaps for lack of memory") from error
        except Exception as error:
            if isinstance(error, CancelledError | OSError) or self._client.status != "running":
                raise AssayError("the connection to the cluster's scheduler was lost") from error
            raise
