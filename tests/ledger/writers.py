"""Writers that run in processes of their own. Each sends back a receipt number only after the ledger gave it."""

import itertools
import multiprocessing
import random
import resource
import time

from assay import LedgerError
from assay.ledger import Ledger
from tests.ledger.support import record

PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["assay.ledger", "pytest", "psycopg"])


def write(location, key_file, name, batches, pipe, barrier=None, largest_file=None):
    if largest_file:
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    rng, numbers = random.Random(name), itertools.count()
    record()  # builds the models, so that the time from here on is the ledger's
    pipe.send({})
    if barrier:
        barrier.wait()
    with Ledger(location, key_file=key_file) as ledger:
        for _ in range(batches):
            ids = [f"{name}-{next(numbers)}" for _ in range(rng.randint(1, 6))]
            batch = [record(rng.randbytes(rng.choice([8, 3000])).hex(), id=id, sources=["Shared."]) for id in ids]
            try:
                pipe.send(dict(zip(ledger.record(batch), ids, strict=True)))
            except LedgerError as error:
                pipe.send({"error": str(error)})


class Writer:
    def __init__(self, location, key_file, name, batches, **options):
        self._pipe, theirs = PROCESSES.Pipe(duplex=False)
        self.process = PROCESSES.Process(target=write, args=(location, key_file, name, batches, theirs), kwargs=options)
        self.process.start()
        theirs.close()
        self._given = self._pipe.recv()

    def await_batch(self):
        """How long it took, which sets the scale for a kill on a machine of any speed."""
        start = time.monotonic()
        self._given |= self._pipe.recv()
        return time.monotonic() - start

    def receipts(self):
        """The id that was recorded under each receipt number, once the process has ended."""
        with self._pipe:
            try:
                while True:
                    self._given |= self._pipe.recv()
            except EOFError:
                self.process.join()
        return self._given
