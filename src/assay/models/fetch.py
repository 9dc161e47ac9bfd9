"""Fetching models ahead of time, and copying them for a machine with no network."""

import os
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

from assay.core.check import ModelRef
from assay.core.jsontext import Json
from assay.models import embedding
from assay.models.errors import ModelError
from assay.models.runtime import CPU
from assay.models.store import ModelFiles


def fetch_models(models: Iterable[ModelRef], *, to: Path | None) -> list[dict[str, Json]]:
    """Each is loaded, which proves its files whole and builds its graph. The embedding model is always among them."""
    loaders = {model.name: model.loader for model in models} | {embedding.DEFAULT_MODEL: embedding.Embedding}
    return [_fetch(name, load, to) for name, load in loaders.items()]


def _fetch(name: str, load: Callable[[str, str], object], to: Path | None) -> dict[str, Json]:
    try:
        files = getattr(load(name, CPU), "files", None)
    except ModelError:
        raise
    except Exception as error:  # the hub, the tokenizer and the runtime have no common base of errors
        raise ModelError(f"the model {name} could not be loaded: {' '.join(str(error).split())}") from error
    if not isinstance(files, ModelFiles):  # an outsider's model, whose files are its own affair
        return {"model": name, "folder": "", "bytes": 0}
    folder = Path(os.path.commonpath([path.parent for path in files.used.values()]))
    if to and files.is_on_hub:
        folder = _copy(files, to)
    size = sum(path.stat().st_size for path in files.used.values())
    return {"model": name, "folder": str(folder.absolute()), "bytes": size}


def _copy(files: ModelFiles, to: Path) -> Path:
    """Plain files in place of the cache's links. Each appears whole or not at all."""
    folder = files.within(to)
    for name, source in files.used.items():
        target = folder / name
        target.parent.mkdir(parents=True, exist_ok=True)
        if not (target.exists() and target.samefile(source)):
            shutil.copyfile(source, target.with_suffix(".partial")).replace(target)
    return folder
