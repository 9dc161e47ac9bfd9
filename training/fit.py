"""Fits the change to a checkpoint on prepared windows. It needs torch and not Assay, and resumes where it stopped."""

import argparse
import gzip
import json
import math
import random
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor
from torch.nn import functional

from training.network import ACTION, CLASSES, FAULT, TOPIC, WEIGHT, Network

Example = dict[str, Any]

_HINTS = 16
_PEAK_WINDOWS = 100
_SAVE_EVERY_SECONDS = 120
_REPORT_EVERY_STEPS = 100


def batches(examples: list[Example], tokens: int, shuffle: random.Random) -> list[list[Example]]:
    """Batches of windows that are about as long as each other."""
    made: list[list[Example]] = [[]]
    longest = 0
    for example in sorted(examples, key=lambda one: len(one["ids"]) * shuffle.uniform(0.85, 1.15)):
        longest = max(longest, len(example["ids"]))
        if made[-1] and longest * (len(made[-1]) + 1) > tokens:
            made.append([])
            longest = len(example["ids"])
        made[-1].append(example)
    shuffle.shuffle(made)
    return made


def collate(batch: list[Example]) -> dict[str, Tensor]:
    size, tokens = len(batch), -(-max(len(one["ids"]) for one in batch) // 16) * 16
    count, passages = (max(1, *(len(one[key]) for one in batch)) for key in ("statements", "passages"))
    arrays = {
        "ids": np.zeros((size, tokens), np.int64),
        "hints": np.zeros((size, tokens), np.int64),
        "faulty": np.full((size, tokens), -1, np.float32),
        "statements": np.zeros((size, count, 2), np.int64),
        "passages": np.zeros((size, passages, 2), np.int64),
        "classes": np.zeros((size, count), np.int64),
        "action": np.full((size, count), -1, np.float32),
        "evidence": np.full((size, count), -1, np.int64),
    }
    for row, example in enumerate(batch):
        for key, array in arrays.items():
            if example[key]:
                array[row, : len(example[key])] = example[key]
    arrays["length"] = np.array([len(one["ids"]) for one in batch])
    arrays["has_fault"] = np.array([one["has_fault"] for one in batch], np.float32)
    return {key: torch.from_numpy(array) for key, array in arrays.items()}


def read(network: Network, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor, Tensor]:
    """The outputs of each token and of each statement, and how well each passage fits each statement."""
    device = batch["ids"].device
    places = torch.arange(batch["ids"].shape[1], device=device)
    hints = (batch["hints"][..., None] >> torch.arange(_HINTS, device=device) & 1).float()
    with torch.autocast(device.type, torch.bfloat16):
        tokens = network(batch["ids"], hints, places < batch["length"][:, None])
    own, theirs = ((places >= batch[k][..., :1]) & (places < batch[k][..., 1:]) for k in ("statements", "passages"))
    weights = torch.where(own, tokens[:, None, :, WEIGHT], -1e4).softmax(-1)
    first = tokens.gather(1, batch["statements"][..., :1].expand(-1, -1, tokens.shape[-1]))
    said, given = (part / part.sum(-1, keepdim=True).clamp_min(1) @ tokens[..., TOPIC] for part in (own, theirs))
    return tokens, first + weights @ tokens, torch.where(theirs.any(-1)[:, None], said @ given.mT, -1e4)


def loss_of(network: Network, batch: dict[str, Tensor]) -> Tensor:
    """A statement's label is the set of classes that it may have, since few sources of data tell all four apart."""
    tokens, statements, fits = read(network, batch)
    chances = statements[..., CLASSES].log_softmax(-1)
    allowed = (batch["classes"][..., None] >> torch.arange(4, device=tokens.device) & 1).bool()
    real = allowed.any(-1)
    counts = real.sum(1, keepdim=True).clamp_min(1)
    share = real / counts.sqrt()  # a long answer counts for more than a short one, but not in proportion
    loss = -(torch.where(allowed, chances, -1e4).logsumexp(-1) * share).sum()
    # Where only the answer is labelled wrong, some statement in it is.
    all_right = (chances[..., :2].logsumexp(-1) * real).sum(1).clamp(max=-1e-4)
    loss -= ((-all_right.expm1()).log() * batch["has_fault"]).sum()

    def binary(logits: Tensor, labels: Tensor) -> Tensor:
        return functional.binary_cross_entropy_with_logits(logits, labels.clamp_min(0), reduction="none") * (
            labels >= 0
        )

    marked = binary(tokens[..., FAULT], batch["faulty"]) * (1 + batch["faulty"].clamp_min(0))
    loss += (marked.sum(1) / (batch["faulty"] >= 0).sum(1).clamp_min(1).sqrt()).sum() * 0.3
    loss += (binary(statements[..., ACTION], batch["action"]) * share).sum() * 0.3
    pointed = functional.cross_entropy(fits.transpose(1, 2), batch["evidence"], ignore_index=-1, reduction="none")
    return (loss + (pointed * share).sum() * 0.15) / len(tokens) ** 0.5


def loaded(plan: list[list[Example]], device: str) -> Iterator[dict[str, Tensor]]:
    workers = 3 if device == "cuda" else 0
    for batch in torch.utils.data.DataLoader(plan, batch_size=None, collate_fn=collate, num_workers=workers):
        yield {key: tensor.to(device, non_blocking=True) for key, tensor in batch.items()}


def train(network: Network, examples: list[Example], options: argparse.Namespace) -> None:
    shuffle, plan = random.Random(options.seed), []
    for _ in range(options.passes):
        drawn = [one for one in examples for _ in range(int(one["repeat"] + shuffle.random()))]
        plan += batches(drawn, options.tokens, shuffle)
    factors = [tensor for name, tensor in network.by_name.items() if name.endswith((".up", ".down", "hints"))]
    others = [tensor for name, tensor in network.by_name.items() if not name.endswith((".up", ".down", "hints"))]
    groups = [{"params": factors}, {"params": others}]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.0, fused=options.device == "cuda")
    state, step, seconds = options.out / "state.pt", 0, 0.0
    if state.exists():
        saved = torch.load(state, map_location=options.device)
        network.load_state_dict(saved["network"])
        optimiser.load_state_dict(saved["optimiser"])
        step, seconds = saved["step"], saved["seconds"]

    def save() -> None:
        parts = {"network": network.state_dict(), "optimiser": optimiser.state_dict(), "step": step, "seconds": seconds}
        torch.save(parts, state.with_suffix(".partial"))
        state.with_suffix(".partial").replace(state)

    began, saved_at, losses = time.monotonic() - seconds, seconds, []
    for batch in loaded(plan[step:], options.device):
        done = max((step + 1) / (len(plan) + 1), seconds / options.seconds)
        if done >= 1:
            break
        for group, rate in zip(optimiser.param_groups, (options.rate, options.rate / 3), strict=True):
            group["lr"] = rate * min(done * 20, (step + 1) / 30, 1 - done)
        loss = loss_of(network, batch)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        losses.append(loss.detach())
        step, seconds = step + 1, time.monotonic() - began
        if step % _REPORT_EVERY_STEPS == 0:
            mean = torch.stack(losses[-_REPORT_EVERY_STEPS:]).mean()
            print(f"{options.out.name}: step {step} of {len(plan)}, loss {mean:.3f}, {seconds:.0f} s", flush=True)
        if seconds - saved_at > _SAVE_EVERY_SECONDS:
            save()
            saved_at = seconds
    save()
    print(f"{options.out.name}: ended at step {step} of {len(plan)}, {seconds:.0f} s", flush=True)


@torch.no_grad()
def note_peaks(network: Network, examples: list[Example], options: argparse.Namespace) -> None:
    """Has the network note the largest input of each projection, which the 8-bit graph is scaled by."""
    network.eval()
    network.peaks = {}
    sample = random.Random(0).sample(examples, min(len(examples), _PEAK_WINDOWS))
    for batch in loaded(batches(sample, options.tokens, random.Random(0)), options.device):
        read(network, batch)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("checkpoint", "windows", "out"):
        parser.add_argument(name, type=Path)
    for name, default in {
        "passes": 3,
        "rank": 48,
        "frozen": 0,
        "rate": 6e-4,
        "dropout": 0.1,
        "tokens": 12_000,
        "seed": 0,
    }.items():
        parser.add_argument(f"--{name}", type=type(default), default=default)
    parser.add_argument("--seconds", type=float, default=math.inf, help="end the schedule by then, even in mid pass")
    parser.add_argument("--start", type=Path, help="the folder of an earlier run, to train its network further")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    options = parser.parse_args(arguments)

    torch.manual_seed(options.seed)
    torch.set_flush_denormal(True)
    options.out.mkdir(parents=True, exist_ok=True)
    with gzip.open(options.windows, "rt") as lines:
        examples = [json.loads(line) for line in lines]
    network = Network(options.checkpoint, _HINTS, options.rank, options.frozen, options.dropout, options.device)
    if options.start:
        network.load_state_dict(torch.load(options.start / "state.pt", map_location=options.device)["network"])
    train(network, examples, options)
    note_peaks(network, examples, options)
    save_file(network.change(), options.out / "change.safetensors")


if __name__ == "__main__":
    main()
