"""Train the network, resuming from FOLDER/checkpoint.pt, and write FOLDER/network.onnx."""

import argparse
import time
from copy import deepcopy
from pathlib import Path

import cv2
import numpy as np
import torch

from training import loss, stream
from training.network import FEATURES, Network

STEPS = 30_000
BATCH = 8
SIDE = 128
RATE = 2e-3
WARM_UP = 100
COOL_DOWN = 15_000
AVERAGING = 0.01
"""The weights that ship are a running mean, to which each fourth step adds this share."""
SAVE_EVERY = 500


def batch(step: int) -> list[torch.Tensor]:
    exposures = np.exp(np.random.default_rng([stream.SEED, step]).normal(0, 0.25, BATCH)).tolist()
    examples = [loss.example(stream.photograph(step * BATCH + k, SIDE), exposures[k]) for k in range(BATCH)]
    return [torch.from_numpy(np.stack(each, dtype=np.float32)) for each in zip(*examples, strict=True)]


def rate(step: int) -> float:
    return RATE * min((step + 1) / WARM_UP, 1, (STEPS - step) / COOL_DOWN)


def optimisers(network: Network) -> list[torch.optim.Optimizer]:
    hidden = {each: each.ndim == 2 and "head" not in name for name, each in network.named_parameters()}
    return [
        torch.optim.Muon(
            [each for each in hidden if hidden[each]], weight_decay=0.03, adjust_lr_fn="match_rms_adamw"
        ),
        torch.optim.Adam([each for each in hidden if not hidden[each]], betas=(0.9, 0.99), fused=True),
    ]


def export(network: Network, path: Path) -> None:
    sides = {2: "rows", 3: "columns"}
    torch.onnx.export(
        network,
        (torch.zeros(1, FEATURES, 64, 64), torch.zeros(1, 2, 64, 64)),
        path,
        input_names=["features", "steps"],
        output_names=["shading_steps", "shading", "light", "trust"],
        dynamic_axes={"features": sides, "steps": sides},
        dynamo=False,
    )


def train(folder: Path) -> None:
    torch.manual_seed(stream.SEED)
    network = Network()
    average, solvers = deepcopy(network), optimisers(network)
    saved, checkpoint, start = [network, average, *solvers], folder / "checkpoint.pt", 0
    if checkpoint.exists():
        start, *states = torch.load(checkpoint)
        for each, state in zip(saved, states, strict=True):
            each.load_state_dict(state)
    history = []
    for step in range(start, STEPS):
        examples = batch(step)
        errors = loss.errors(network(*examples[:2]), examples)
        network.zero_grad()
        errors.sum().backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0, error_if_nonfinite=True)
        for solver in solvers:
            solver.param_groups[0]["lr"] = rate(step)
            solver.step()
        if step % 4 == 0:
            for mean, now in zip(average.parameters(), network.parameters(), strict=True):
                mean.data.lerp_(now.data, max(AVERAGING, 20 / (step + 20)))
        history.append(errors.detach().numpy())
        if (step + 1) % SAVE_EVERY == 0:
            torch.save([step + 1, *(each.state_dict() for each in saved)], folder / "partial.pt")
            (folder / "partial.pt").replace(checkpoint)
            export(average, folder / "network.onnx")
            print(
                step + 1,
                np.mean(history[-SAVE_EVERY:], 0).round(4),
                f"{time.process_time():.0f} CPU s",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    cv2.setNumThreads(1)
    train(folder)
