"""PyTorch workloads with random weights. It runs and times the loop that each input line names."""

import ctypes
import json
import sys
import time

import torch
from torch import nn
from torch.autograd import DeviceType
from torch.nn import functional
from torch.profiler import ProfilerActivity, profile

WIDTH, HEADS, LAYERS, VOCABULARY = 512, 8, 8, 8000
STEPS, TOKENS = 20, 80
SAMPLED_LOOPS = 12


class Decoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(VOCABULARY, WIDTH)
        self.layers = nn.ModuleList(nn.TransformerEncoderLayer(WIDTH, HEADS) for _ in range(LAYERS))
        self.head = nn.Linear(WIDTH, VOCABULARY)

    def forward(self, token, cache, position):
        state = self.embed(token)
        for layer, (keys, values) in zip(self.layers, cache):
            attention = layer.self_attn
            mixed = functional.linear(layer.norm1(state), attention.in_proj_weight)
            query, key, value = mixed.view(3, 1, HEADS, 1, -1)
            keys[:, :, position : position + 1] = key
            values[:, :, position : position + 1] = value
            seen = functional.scaled_dot_product_attention(
                query, keys[:, :, : position + 1], values[:, :, : position + 1]
            )
            state = state + attention.out_proj(seen.reshape(1, WIDTH))
            state = state + layer.linear2(functional.gelu(layer.linear1(layer.norm2(state))))
        return self.head(state).argmax(-1)


class Loops:
    def __init__(self):
        torch.manual_seed(0)
        layer = nn.TransformerEncoderLayer(256, 4, 1024, batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, 4).cuda()
        self.optimiser = torch.optim.AdamW(self.encoder.parameters())
        self.decoder = Decoder().cuda()

    def train(self):
        for _ in range(STEPS):
            batch = torch.randn(16, 64, 256, device="cuda")
            self.optimiser.zero_grad()
            (self.encoder(batch) - batch).square().mean().backward()
            self.optimiser.step()

    @torch.inference_mode()
    def decode(self):
        cache = torch.zeros(LAYERS, 2, 1, HEADS, TOKENS, WIDTH // HEADS, device="cuda")
        token = torch.zeros(1, dtype=torch.long, device="cuda")
        for position in range(TOKENS):
            token = self.decoder(token, cache, position)
            token.item()

    def warm_up(self):
        self.train()
        self.decode()


def timed(loop):
    start_s = time.perf_counter()
    loop()
    torch.cuda.synchronize()
    return {"loop_s": time.perf_counter() - start_s}


def profiled(loop):
    with profile(activities=[ProfilerActivity.CUDA]) as profiler:
        figures = timed(loop)
    events = profiler.profiler.kineto_results.events()
    on_gpu = [event.name() for event in events if event.device_type() == DeviceType.CUDA]
    return figures | {"kernels": sum(not name.startswith(("Memcpy", "Memset")) for name in on_gpu)}


def sampled(loop):
    """The backward pass stays on this thread, since the sampler counts no other of Python's."""
    sampler = ctypes.CDLL(None)
    with torch.autograd.set_multithreading_enabled(False):
        loop()
        sampler.bench_sampler_start()
        total_s = sum(timed(loop)["loop_s"] for _ in range(SAMPLED_LOOPS))
        sampler.bench_sampler_stop()
    return {"loop_s": total_s / SAMPLED_LOOPS}


def main():
    measure = profiled if sys.argv[1] == "torch.profiler" else timed
    loops = Loops()
    print(json.dumps(measure(loops.warm_up)), flush=True)
    for line in sys.stdin:
        loop = loops.train if "training" in line else loops.decode
        print(json.dumps(sampled(loop) if "sample" in line else measure(loop)), flush=True)


if __name__ == "__main__":
    main()
