"""The parts that need a GPU. Each yields (workload, tool, figures) for every run."""

import importlib.util
import os
import random
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench import nsys
from bench.tools import BUILD, Tool, start, turns
from e2e.logs import Session

WORKLOADS = BUILD / "tests/bench_workloads"
GRAPH_NODES = 500
VECTOR_ADD_KERNELS = 50
# Label: the workload's name, its kernel count, and what the tools need to know of it.
LOOPS = {
    "tiny launches": ("launches", 100_000, {}),
    "tiny launches, 8 threads": ("threads", 100_000, {}),
    "graph replay": ("graph", 500_000, {}),
    "graph replay, whole": ("graph", 500_000, {"whole_graphs": True}),
    "kernels of 100 us": ("gpu-bound", 3_000, {}),
    "2 ranges a launch": ("ranges", 50_000, {"has_ranges": True}),
}
OPTIONS = ["--events=-copy,-memset", "--events=-sync", "--events=-memory", "--events=-system"]
OPTIONS += ["--events=+api", "--stacks", "--fault-safe"]


def rivals(settings, **traits):
    names = ["untraced", "floor", "gputrace"] + ["nsys"] * bool(settings.nsys and nsys.find())
    return [Tool(name, **traits) for name in names]


def check_count(run):
    if run.tool.name != "untraced":
        kernels, graphs = run.recorded()
        assert kernels + graphs * GRAPH_NODES == run.figures["kernels"], (run.tool, kernels, graphs)


def compare(label, program, tools, settings, round_count=None):
    runs = [
        start(tool, program, settings.scratch).finish()
        for tool in turns(tools, round_count or settings.rounds)
    ]
    for run in runs:
        run.figures.setdefault("kernels", VECTOR_ADD_KERNELS)
    with ThreadPoolExecutor() as pool:
        list(pool.map(check_count, runs))
    return [(label, run.tool.label, run.figures) for run in runs]


def loops(settings):
    for label, (name, count, traits) in LOOPS.items():
        tools = rivals(settings, **traits)
        if traits.get("has_ranges"):
            tools.append(Tool("floor", ("without ranges",)))
        yield from compare(label, [WORKLOADS, name, str(count)], tools, settings)


def start_up(settings):
    yield from compare("vector add", [BUILD / "samples/vector_add"], rivals(settings), settings)


def options(settings):
    tools = [Tool("gputrace"), *(Tool("gputrace", (flag,)) for flag in OPTIONS)]
    yield from compare("options", [WORKLOADS, "launches", "50000"], tools, settings)


def long_runs(settings):
    for label, name, count in [
        ("3 million launches", "launches", 3_000_000),
        ("3 million graph kernels", "graph-copies", 3_000_000),
        ("30 million graph kernels", "graph-copies", 30_000_000),
    ]:
        yield from compare(label, [WORKLOADS, name, str(count)], [Tool("gputrace")], settings, 1)
    program = [WORKLOADS, "graph-copies", "3000000"]
    tools = [Tool("untraced"), Tool("floor"), Tool("gputrace", ("--events=kernel",))]
    yield from compare("3 million graph kernels", program, tools, settings, 1)


def pytorch(settings):
    """Importing PyTorch takes long, so each tool keeps one process for all its rounds."""
    if not importlib.util.find_spec("torch"):
        return
    program = [sys.executable, Path(__file__).parent / "torch_loops.py"]
    tools = [*rivals(settings), Tool("torch.profiler")]
    runs = {tool.name: start(tool, [*program, tool.name], settings.scratch) for tool in tools}
    window_kernels = sum(run.read_line().get("kernels", 0) for run in runs.values())
    for workload in ["PyTorch training", "PyTorch decoding"]:
        for tool in turns(tools, settings.rounds):
            print(workload, file=runs[tool.name].process.stdin, flush=True)
            figures = runs[tool.name].read_line()
            window_kernels += figures.pop("kernels", 0)
            yield workload, tool.label, figures
    with ThreadPoolExecutor() as pool:
        finished = list(pool.map(lambda run: run.finish(), runs.values()))
        counts = set(pool.map(lambda run: run.recorded()[0], finished[1:-1]))
    assert counts == {window_kernels}, (counts, window_kernels)


def sudden_death(settings):
    """How much of a run is missing after SIGKILL, with a long kernel always in the queue."""
    chance = random.Random(1)
    for _ in range(2 * settings.rounds):
        program = [BUILD / "tests/actor_gpu", "start", "await", "until-killed", "5"]
        run = start(Tool("gputrace"), program, settings.scratch)
        pid = int(run.process.stdout.readline().split()[1])
        print(file=run.process.stdin, flush=True)
        time.sleep(0.3 + chance.random() * 0.2)
        killed_ns = time.time_ns()
        os.kill(pid, signal.SIGKILL)
        run.process.communicate()
        (session,) = (run.folder / "out").iterdir()
        last_ns = max(row["time_ns"] + row["duration_ns"] for row in Session(session).kernels())
        yield "SIGKILL", "gputrace", {"lost_ms": (killed_ns - last_ns) / 1e6}
