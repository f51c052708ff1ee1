"""Small programs in each framework. Each prints its result, then the libcupti that it has."""

import json
import os
import sys
import tempfile
from pathlib import Path


def use_torch():
    import torch

    print(int(torch.arange(1000, device="cuda").square().sum()))


def use_jax():
    import jax.numpy as jnp

    print(int(jnp.square(jnp.arange(1000)).sum()))


def use_cupy():
    import cupy

    print(int(cupy.square(cupy.arange(1000)).sum()))


def use_cupy_then_torch():
    """CUDA starts, and gputrace picks a CUPTI, before PyTorch asks for its own."""
    use_cupy()
    use_torch()


def use_triton():
    import torch
    from triton_kernel import square

    values = torch.arange(1024, device="cuda")
    square[(4,)](values, 256)
    print(int(values.sum()))


def add_ones(count):
    import torch

    values = torch.empty(1024, device="cuda")
    for _ in range(count):
        values.add_(1)
    torch.cuda.synchronize()


def use_torch_profiler():
    """Three windows of 200 kernels, the first before CUDA starts, with 100 after each."""
    from torch.autograd import DeviceType
    from torch.profiler import ProfilerActivity, profile

    windows = []
    for _ in range(3):
        with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]) as profiler:
            add_ones(200)
        events = profiler.events()
        kernels = [event for event in events if event.device_type == DeviceType.CUDA]
        linked = [event for event in events if event.name == "aten::add_" and event.kernels]
        mean_us = sum(kernel.device_time for kernel in kernels) / max(len(kernels), 1)
        windows.append({"kernels": len(kernels), "linked": len(linked), "mean_us": mean_us})
        add_ones(100)
    print(json.dumps(windows))


def use_jax_profiler():
    """One window of 50 kernels, with 20 more before it and after it."""
    import jax
    import jax.numpy as jnp

    @jax.jit
    def wave(values):
        return jnp.sin(values)

    def run(count):
        for _ in range(count):
            wave(values).block_until_ready()

    values = jnp.ones(1024)
    run(20)
    with tempfile.TemporaryDirectory() as folder:
        with jax.profiler.trace(folder):
            run(50)
        data = jax.profiler.ProfileData.from_file(str(next(Path(folder).rglob("*.xplane.pb"))))
    run(20)
    lines = [line for plane in data.planes if "GPU" in plane.name for line in plane.lines]
    print(sum(len(list(line.events)) for line in lines if line.name.startswith("Stream")))


def use_workers():
    """Three workers of 500 kernels each. They end in os._exit(), as multiprocessing's do."""
    import multiprocessing

    import torch  # noqa: F401

    context = multiprocessing.get_context(sys.argv[2])
    workers = [context.Process(target=add_ones, args=(500,)) for _ in range(3)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    print([worker.exitcode for worker in workers])


def use_ending():
    """1,000 kernels, then the given statement."""
    import cupy

    kernel = cupy.RawKernel('extern "C" __global__ void tick() {}', "tick")
    for _ in range(1000):
        kernel((1,), (1,), ())
    cupy.cuda.Device().synchronize()
    exec(sys.argv[2])


if __name__ == "__main__":
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    globals()["use_" + sys.argv[1]]()
    maps = Path("/proc/self/maps").read_text().splitlines()
    print(json.dumps(sorted({line.split()[-1] for line in maps if "libcupti" in line})))
