"""Trains a small transformer on random data, with an NVTX range for each step and phase."""

import sys

import torch
from torch.cuda import nvtx

WIDTH = 256


def make_model() -> torch.nn.Module:
    layer = torch.nn.TransformerEncoderLayer(WIDTH, nhead=4, dim_feedforward=1024, batch_first=True)
    return torch.nn.TransformerEncoder(layer, num_layers=4).cuda()


def train_step(model: torch.nn.Module, optimiser: torch.optim.Optimizer) -> torch.Tensor:
    with nvtx.range("step"):
        with nvtx.range("forward"):
            batch = torch.randn(16, 64, WIDTH, device="cuda")
            loss: torch.Tensor = (model(batch) - batch).square().mean()
        with nvtx.range("backward"):
            optimiser.zero_grad()
            loss.backward()
        with nvtx.range("optimise"):
            optimiser.step()
    return loss.detach()


def main(step_count: int) -> None:
    torch.manual_seed(0)
    model = make_model()
    optimiser = torch.optim.AdamW(model.parameters())
    losses = [train_step(model, optimiser) for _ in range(step_count)]
    print(f"loss after {step_count} steps: {losses[-1].item():.2f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 15)
