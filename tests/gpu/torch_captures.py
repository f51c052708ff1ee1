"""Trains for as many steps as its argument says, or until stdin has a word."""

import select
import sys
from pathlib import Path

import gputrace
import torch

sys.path.append(str(Path(__file__).parents[2] / "samples"))
import train  # noqa: E402

torch.manual_seed(0)
model = train.make_model()
optimiser = torch.optim.AdamW(model.parameters())
if sys.argv[1].startswith("serve"):
    train.train_step(model, optimiser)
    print("serving", flush=True)
    while not select.select([sys.stdin], [], [], 0)[0]:
        train.train_step(model, optimiser)
        if sys.argv[1] == "serve-and-wait":
            torch.cuda.synchronize()
else:
    for number in range(1, int(sys.argv[1]) + 1):
        with gputrace.scope(f"number {number}"):
            train.train_step(model, optimiser)
            # As many more kernels as its number, so that no other step can pass for it.
            with torch.cuda.nvtx.range("between"):
                for _ in range(number):
                    torch.ones(1, device="cuda")
