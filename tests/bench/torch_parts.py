"""The PyTorch loops: what each tool costs them, and where that time goes."""

import importlib.util
import sys
import time
from pathlib import Path

from bench.gpu_parts import PROGRAM_EXIT_S, SAMPLER, check_count, places, rivals
from bench.tools import Tool, start, turns

LOOPS = ["PyTorch training", "PyTorch decoding"]
PROCESSES = 4
COUNTER = Tool("torch.profiler")


def start_loops(tool, settings, env=None):
    program = [sys.executable, Path(__file__).parent / "torch_loops.py", tool.name]
    return start(tool, program, settings.scratch, env)


def checked(run, launched, rounds):
    check_count(run.finish(), launched)
    yield from rounds


def loops(settings):
    """Processes differ by more than the target allows, so each tool has several."""
    if not importlib.util.find_spec("torch"):
        return
    tools = [COUNTER, *rivals(settings)] * PROCESSES
    runs = [(start_loops(tool, settings), []) for tool in tools]
    counter = runs[0][0]
    for run, _ in runs:
        run.await_loop()
    # torch.profiler's count, over the same loops, is the one that the others must reach.
    launched = counter.figures["kernels"]
    for workload in LOOPS:
        for run, rounds in turns(runs, settings.rounds):
            rounds.append((workload, run.tool.label, {"loop_s": run.run_loop(workload)["loop_s"]}))
            launched += counter.figures["kernels"] if run is counter else 0
    for run, rounds in runs:
        settings.take_later(checked(run, launched, rounds))
    time.sleep(2 * PROGRAM_EXIT_S)


def profile(settings):
    if not importlib.util.find_spec("torch"):
        return
    counter = start_loops(COUNTER, settings)
    runs = [(w, start_loops(tool, settings, SAMPLER)) for w in LOOPS for tool in rivals(settings)]
    for run in [counter, *(run for _, run in runs)]:
        run.await_loop()
    kernel_counts = {workload: counter.run_loop(workload)["kernels"] for workload in LOOPS}
    counter.finish()
    for workload, run in runs:
        run.run_loop(f"sample {workload}")
    for workload, run in runs:
        settings.take_later(places(f"profile of {workload}", run, kernel_counts[workload]))
    time.sleep(2 * PROGRAM_EXIT_S)
