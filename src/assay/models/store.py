"""Where a model's files come from, and where what is built from them is kept."""

import hashlib
import os
import shutil
import sys
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path

from assay.models.errors import ModelError

_CARRIED = "ASSAY_MODELS"
_PINNED = {
    "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli": "6f5cf0a2b59cabb106aca4c287eed12e357e90eb",
    "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7": "b5113eb38ab63efdd7f280f8c144ea8b13f978ce",
    "cross-encoder/nli-deberta-v3-xsmall": "a150876415327c80daeff35ca6f68f5ed8cf5c24",
    "cross-encoder/nli-deberta-v3-base": "6c749ce3425cd33b46d187e45b92bbf96ee12ec7",
}


class ModelFiles:
    """The files of a model named by a folder, by `owner/name` on the Hugging Face hub, or by `owner/name@revision`."""

    def __init__(self, name: str) -> None:
        self._folder = Path(name).expanduser()
        self.is_on_hub = not (self._folder.is_dir() or self._folder.is_absolute() or name.startswith((".", "~")))
        self._repository, _, revision = name.partition("@")
        self._revision = revision or _PINNED.get(self._repository, "main")
        self.used: dict[str, Path] = {}

    def within(self, carried: Path) -> Path:
        """A hub model's place in a folder of copies. It keeps its name, so a policy and a ledger read the same."""
        return carried / f"{self._repository}@{self._revision}".replace("/", "--")

    def get(self, *choices: str) -> Path:
        """The first of these files that the model has. The hub is asked only if none of them is on this machine."""
        carried = os.environ.get(_CARRIED)
        if self.is_on_hub and not carried:
            found = self._from_hub(choices)
        else:
            folder = self.within(Path(carried).expanduser()) if carried and self.is_on_hub else self._folder
            if not folder.is_dir():
                absent = f"{_CARRIED} is set, and there is no {folder}; make it with `assay models fetch --to`"
                raise ModelError(absent if self.is_on_hub else "there is no such folder")
            found = next(((choice, folder / choice) for choice in choices if (folder / choice).is_file()), None)
        if found is None:
            raise ModelError(f"it has no {' or '.join(choices)}")
        self.used.update([found])
        return found[1]

    def _from_hub(self, choices: tuple[str, ...]) -> tuple[str, Path] | None:
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # read when the library loads
        from huggingface_hub import hf_hub_download, try_to_load_from_cache
        from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError

        repository, revision = self._repository, self._revision
        for choice in choices:
            if isinstance(cached := try_to_load_from_cache(repository, choice, revision=revision), str):
                return choice, Path(cached)
        for choice in choices:
            print(f"Fetching {choice} of {repository}; later runs use the copy.", file=sys.stderr)
            try:
                return choice, Path(hf_hub_download(repository, choice, revision=revision))
            except LocalEntryNotFoundError as error:
                # A mirror's plain 404 arrives as this error too, and means only that the file is elsewhere.
                if getattr(getattr(error.__cause__, "response", None), "status_code", None) == HTTPStatus.NOT_FOUND:
                    continue
                raise ModelError(f"{choice} is not on this machine, and the hub could not be reached") from error
            except EntryNotFoundError:
                continue
        return None


def built(recipe: str, inputs: list[Path], build: Callable[[Path], None]) -> Path:
    """The cached ONNX file that `build` writes. It appears whole or not at all, whatever other processes do."""
    stamps = [(str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for path in inputs]
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "assay" / "models"
    folder = cache / f"{recipe}-{hashlib.sha256(ascii(stamps).encode()).hexdigest()[:16]}"
    graph = folder / "model.onnx"
    if graph.is_file():
        return graph

    from filelock import FileLock

    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not graph.is_file():
            partial = folder.with_suffix(".partial")
            for leftover in (partial, folder):
                shutil.rmtree(leftover, ignore_errors=True)
            partial.mkdir()
            build(partial / graph.name)
            partial.rename(folder)
    return graph
