"""Trains the weights of `assay.support`: `python -m training FOLDER`. Run it again to resume.

Other options go to `training.fit`.
"""

import argparse
import shutil
from pathlib import Path

import tomli_w

from assay.core.data import load_toml
from assay.models.runtime import CPU, Tokenizer
from assay.models.store import ModelFiles
from assay.support import trained
from training import calibrate, fit
from training.answers import labelled_answers
from training.prepare import prepare


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the windows and checkpoints")
    parser.add_argument("--share", type=float, default=1.0, help="of the training rows")
    options, for_fit = parser.parse_known_args()
    folder = options.folder
    rows, calibration = labelled_answers(), load_toml(trained.__file__, "weights/calibration.toml").copy()
    folder.mkdir(parents=True, exist_ok=True)
    for checkpoint, name in trained.CHANGES.items():
        files, windows, run = ModelFiles(checkpoint), folder / f"{name}.jsonl.gz", folder / name
        own = [row for row in rows if row.language == "en" or checkpoint != trained.ENGLISH]
        if not windows.exists():
            prepare(own, Tokenizer(files.get("tokenizer.json")), windows, options.share)
        if not (run / "change.safetensors").exists():
            files.get("config.json")
            fit.main([str(files.get("model.safetensors").parent), str(windows), str(run), *for_fit])
        change = shutil.copyfile(run / "change.safetensors", trained.change_of(checkpoint))
        model = trained.TrainedModel(checkpoint, CPU)
        read = [row for row in calibrate.sample(own) if (row.language == "en") == (checkpoint == trained.ENGLISH)]
        weights = calibrate.fit([(row, calibrate.faults_of(row, model)) for row in read], name)
        calibration[name] = {"version": trained.version_of(change), "weights": weights}
    (trained.WEIGHTS / "calibration.toml").write_text(tomli_w.dumps(calibration))


if __name__ == "__main__":
    main()
