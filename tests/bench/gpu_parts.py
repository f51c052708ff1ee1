"""The parts that need a GPU. A run gives rows of (workload, tool, figures) once checked."""

import os
import random
import re
import signal
import time

from bench import nsys
from bench.tools import BUILD, Tool, start, turns
from e2e.logs import Session

WORKLOADS = BUILD / "tests/bench_workloads"
SAMPLER = {"LD_PRELOAD": str(BUILD / "tests/libbench_sampler.so")}
GRAPH_NODES = 500
PROGRAM_EXIT_S = 0.4
VECTOR_ADD_KERNELS = 50
# Label: the workload's name, its kernels in each round, and what the tools need to know of it.
LOOPS = {
    "graph replay": ("graph", 150_000, {}),
    "tiny launches": ("launches", 50_000, {}),
    "tiny launches, 8 threads": ("threads", 50_000, {}),
    "2 ranges a launch": ("ranges", 40_000, {"has_ranges": True}),
    "graph replay, whole": ("graph", 150_000, {"whole_graphs": True}),
    "kernels of 100 us": ("gpu-bound", 1_200, {}),
}
COMMANDS = {
    "vector add": [BUILD / "samples/vector_add"],
    "100,000 tiny launches": [WORKLOADS, "launches", "100000"],
}
OPTIONS = ["--events=-copy,-memset", "--events=-sync", "--events=-memory", "--events=-system"]
OPTIONS += ["--events=+api", "--stacks", "--fault-safe"]


def rivals(settings, names=("untraced", "floor", "gputrace"), **traits):
    names = [*names] + ["nsys"] * bool(settings.nsys and nsys.find())
    return [Tool(name, **traits) for name in names]


def check_count(run, launched):
    if run.tool.name not in ("untraced", "torch.profiler"):
        kernels, graphs = run.recorded()
        assert kernels + graphs * GRAPH_NODES == launched, (run.tool, kernels, graphs, launched)


def checked(label, run, rounds=({},)):
    """Finishes the run. A tool that missed a kernel gives no figures."""
    if "wall_s" not in run.figures:
        run.finish()
    check_count(run, run.figures.setdefault("kernels", VECTOR_ADD_KERNELS))
    for figures in rounds:
        yield label, run.tool.label, run.figures | figures


def compare_loops(label, program, tools, settings):
    """One process for each tool. Its first loop, which all run at once, is the warm-up."""
    runs = {tool.label: start(tool, program, settings.scratch) for tool in tools}
    rounds = {label: [] for label in runs}
    for tool in [*tools, *turns(tools, settings.rounds)]:
        if not (run := runs.get(tool.label)):
            continue
        try:
            figures = run.run_loop() if run.figures else run.await_loop()
            rounds[tool.label].append({"loop_s": figures["loop_s"]})
        except AssertionError:
            # A program can fail under one tool alone, which should not cost the others' figures.
            settings.take_later(checked(label, runs.pop(tool.label)))
    for tool, run in runs.items():
        settings.take_later(checked(label, run, rounds[tool][1:]))
    time.sleep(PROGRAM_EXIT_S)


def compare_commands(label, program, tools, settings, round_count):
    for tool in turns(tools, round_count):
        run = start(tool, program, settings.scratch)
        if tool.name == "nsys":
            run.await_program()
        else:
            run.finish()
        settings.take_later(checked(label, run))
        time.sleep(PROGRAM_EXIT_S if tool.name == "nsys" else 0)


def loops(settings):
    for label, (name, count, traits) in LOOPS.items():
        tools = rivals(settings, **traits)
        if traits.get("has_ranges"):
            tools.append(Tool("floor", ("without ranges",)))
        compare_loops(label, [WORKLOADS, name, str(count)], tools, settings)


def commands(settings):
    for label, program in COMMANDS.items():
        tools = rivals(settings, ["untraced", "gputrace"])
        compare_commands(label, program, tools, settings, settings.rounds)


def options(settings):
    tools = [Tool("gputrace"), *(Tool("gputrace", (flag,)) for flag in OPTIONS)]
    compare_loops("options", [WORKLOADS, "launches", "30000"], tools, settings)


def long_runs(settings):
    traced, untraced = Tool("gputrace"), Tool("untraced")
    graphs = [WORKLOADS, "graph-copies", "3000000"]
    compare_commands("3 million graph kernels", graphs, [untraced, traced], settings, 1)
    launches = [WORKLOADS, "launches", "3000000"]
    compare_commands("3 million launches", launches, [traced], settings, 1)


def soak(settings):
    program = [WORKLOADS, "graph-copies", "30000000"]
    compare_commands("30 million graph kernels", program, [Tool("gputrace")], settings, 1)


def profile(settings):
    """Where the program's threads are, in the two loops that cost more than under nsys."""
    for name, count in [("graph", 1_000_000), ("threads", 200_000)]:
        for tool in rivals(settings):
            run = start(tool, [WORKLOADS, name, str(count)], settings.scratch, SAMPLER)
            run.await_program()
            time.sleep(PROGRAM_EXIT_S)
            settings.take_later(places(f"profile of {name}", run, count))


def places(label, run, kernel_count):
    found = re.findall(r"^samples (\d+) (.*)$", (run.finish().folder / "stderr").read_text(), re.M)
    sample_ns = run.figures["loop_s"] * 1e9 / kernel_count / sum(int(count) for count, _ in found)
    for count, place in found:
        yield label, f"{run.tool.label}: {place}", {"ns_per_kernel": int(count) * sample_ns}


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
