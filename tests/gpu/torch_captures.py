"""Trains for as many steps as its argument says, until stdin has a word, or through cycles."""

import select
import sys
import threading
import time
from pathlib import Path

import gputrace
import torch

sys.path.append(str(Path(__file__).parents[2] / "samples"))
import train  # noqa: E402


def cycle(count):
    """Prints the resident pages after each capture."""
    for _ in range(count):
        gputrace.start()
        time.sleep(0.005)
        gputrace.stop()
        time.sleep(0.03)
        print(Path("/proc/self/statm").read_text().split()[1])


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
elif sys.argv[1] == "cycle":
    cycler = threading.Thread(target=cycle, args=[int(sys.argv[2])])
    train.train_step(model, optimiser)
    cycler.start()
    while cycler.is_alive():
        train.train_step(model, optimiser)
else:
    for number in range(1, int(sys.argv[1]) + 1):
        with gputrace.scope(f"number {number}"):
            train.train_step(model, optimiser)
            # As many more kernels as its number, so that no other step can pass for it.
            with torch.cuda.nvtx.range("between"):
                for _ in range(number):
                    torch.ones(1, device="cuda")
