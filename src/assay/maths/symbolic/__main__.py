"""The worker process: one task a line in, one reply a line out, until its input ends."""

import faulthandler
import json
import sys
from contextlib import suppress

from assay.core.jsontext import Json
from assay.maths.errors import MathsError, TooLargeError
from assay.maths.symbolic.operations import OPERATIONS
from assay.maths.symbolic.worker import Task, UnevaluatedError

_MAX_MEMORY = 2 << 30


def _reply(task: Task) -> dict[str, Json]:
    try:
        return {"result": OPERATIONS[task.pop("do")](**task)}
    except MathsError as error:
        return {"error": error.code, "why": str(error)}
    except (MemoryError, RecursionError):
        return {"error": TooLargeError.code, "why": "it would take too much work to compute"}
    except Exception:  # noqa: BLE001  sympy gives up with errors of every kind
        return {"error": UnevaluatedError.code, "why": "no method is known for it"}


def main() -> None:
    with suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (_MAX_MEMORY, _MAX_MEMORY))
    print("ready", flush=True)
    for line in sys.stdin:
        task, seconds = json.loads(line)
        # This watchdog needs no GIL, and ends the process even if the one that started it is gone.
        faulthandler.dump_traceback_later(seconds, exit=True)
        reply = json.dumps(_reply(task))
        faulthandler.cancel_dump_traceback_later()
        print(reply, flush=True)


if __name__ == "__main__":
    main()
