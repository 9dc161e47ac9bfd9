"""Runs a few GRPO steps in TRL with `ReferenceReward` and a small model, on the CPU. It needs `pip install trl`."""

import argparse
import re
import tempfile
import time
from typing import Any

from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer

from assay.integrations.trl import ReferenceReward
from benchmarks.common import table_head, table_row

_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_SUMS = [(2, 3), (4, 4), (1, 6), (5, 2), (3, 3), (7, 1)]


class WatchedReward(ReferenceReward):
    """Keeps each completion with its reference and reward, and the CPU time that grading took."""

    def __init__(self) -> None:
        super().__init__()
        self.rows: list[tuple[str, str, float | None]] = []
        self.seconds = 0.0

    def __call__(self, completions: Any, **columns: Any) -> list[float | None]:
        started = time.process_time()
        rewards = super().__call__(completions, **columns)
        self.seconds += time.process_time() - started
        self.rows += zip((turns[-1]["content"] for turns in completions), columns["answer"], rewards, strict=True)
        return rewards


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=_MODEL)
    parser.add_argument("--steps", type=int, default=3)
    options = parser.parse_args()
    prompts = [{"prompt": [{"role": "user", "content": f"What is {a} + {b}?"}], "answer": str(a + b)} for a, b in _SUMS]
    reward = WatchedReward()
    with tempfile.TemporaryDirectory() as folder:
        config = GRPOConfig(
            folder,
            max_steps=options.steps,
            per_device_train_batch_size=4,
            num_generations=4,
            max_completion_length=16,
            logging_steps=1,
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
            gradient_checkpointing=False,
            use_cpu=True,
            bf16=False,
        )
        trainer = GRPOTrainer(options.model, [reward], args=config, train_dataset=Dataset.from_list(prompts))
        trainer.train()

    for text, answer, value in reward.rows:
        print(f"{value} for {text!r}, against {answer}")
    logged = [step["reward"] for step in trainer.state.log_history if "reward" in step]
    rewarded = [(text, answer) for text, answer, value in reward.rows if value]
    assert len(logged) == options.steps and abs(sum(logged) * 4 - len(rewarded)) < 1e-6, "TRL logged other rewards"
    assert all(re.search(rf"\b{answer}\b", text) for text, answer in rewarded), "a wrong completion was rewarded"
    table_head("GRPO steps", "Completions graded", "Rewarded", "CPU s of grading, with imports")
    table_row(options.steps, len(reward.rows), len(rewarded), f"{reward.seconds:.1f}")


if __name__ == "__main__":
    main()
