"""Trains the weights of `assay.support`: `python -m training FOLDER`. Run it again to resume.

Options after the folder go to `training.fit`.
"""

import hashlib
import shutil
import sys
from pathlib import Path

import tomli_w

from assay.core.data import load_toml
from assay.models.runtime import Tokenizer
from assay.models.store import ModelFiles
from assay.support import trained
from training import calibrate, fit
from training.answers import labelled_answers
from training.prepare import prepare


def main(folder: Path, options: list[str]) -> None:
    rows, calibration = labelled_answers(), load_toml(trained.__file__, "weights/calibration.toml").copy()
    folder.mkdir(parents=True, exist_ok=True)
    for checkpoint, name in trained.CHANGES.items():
        files, windows, run = ModelFiles(checkpoint), folder / f"{name}.jsonl.gz", folder / name
        own = [row for row in rows if row.language == "en" or checkpoint != trained.ENGLISH]
        if not windows.exists():
            prepare(own, {windows: Tokenizer(files.get("tokenizer.json"))})
        if not (run / "change.safetensors").exists():
            files.get("config.json")
            fit.main([str(files.get("model.safetensors").parent), str(windows), str(run), *options])
        change = shutil.copyfile(run / "change.safetensors", trained.WEIGHTS / f"{name}.safetensors")
        weights = calibrate.fit(own, calibrate.faults_by_answer(run / "predictions.json"))
        calibration[name] = {"version": hashlib.sha256(change.read_bytes()).hexdigest()[:12], "weights": weights}
    (trained.WEIGHTS / "calibration.toml").write_text(tomli_w.dumps(calibration))


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    main(Path(sys.argv[1]), sys.argv[2:])
