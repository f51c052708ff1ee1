"""The parts that need no GPU. Each yields (workload, tool, figures) for every run."""

import time

from bench.tools import BUILD, Tool, report_of, start, turns

PROGRAM = BUILD / "tests/bench_cpu"
KERNELS = 3_000_000


def writer_and_reader(settings):
    for shapes in [1, 100] * settings.rounds:
        label = f"writer, {shapes} shape{'s' * (shapes > 1)}"
        output = settings.scratch / f"writer-{time.monotonic_ns()}"
        program = [PROGRAM, "writer", str(KERNELS), str(shapes)]
        env = {"GPUFL_LOG_DIR": str(output)}
        figures = start(Tool("untraced"), program, settings.scratch, env).finish().figures
        logs = list(output.glob("*/*.gz"))
        inflate = start(Tool("untraced"), [PROGRAM, "inflate", *logs], settings.scratch).finish()
        start_s = time.monotonic()
        assert report_of(output)["totals"]["kernels"] == KERNELS
        figures["report_s"] = time.monotonic() - start_s
        figures["inflate_s"] = inflate.figures["seconds"]
        figures["log_bytes"] = sum(path.stat().st_size for path in logs)
        yield label, "gputrace", figures


def hooks(settings):
    standin = {"LD_LIBRARY_PATH": str(BUILD / "tests/standin")}
    for tool in turns([Tool("untraced"), Tool("gputrace")], settings.rounds):
        run = start(tool, [PROGRAM, "nvtx", "300000"], settings.scratch, standin).finish()
        if tool.name == "gputrace":
            assert report_of(run.folder / "out")["ranges"][0]["count"] == 300_000
        yield "NVTX push and pop", tool.label, run.figures
        run = start(tool, [PROGRAM, "spawn", "300"], settings.scratch).finish()
        yield "child process", tool.label, run.figures
