"""Measures what tracing costs. Tools take turns, and every run must have recorded every kernel."""

import argparse
import json
import platform
import subprocess
import sys
import tempfile
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench import capture_parts, counters_parts, cpu_parts, gpu_parts, nsys, present
from bench import memory_parts, sampling_parts, serve_parts, torch_parts
from bench.tools import BUILD, TRACE

CPU_PARTS = {
    "writer": cpu_parts.writer,
    "reader": cpu_parts.reader,
    "viewer": cpu_parts.viewer,
    "serve": serve_parts.browsing,
    "hooks": cpu_parts.hooks,
}
GPU_PARTS = {
    "loops": gpu_parts.loops,
    "pytorch": torch_parts.loops,
    "commands": gpu_parts.commands,
    "options": gpu_parts.options,
    "paused": capture_parts.paused,
    "sampling": sampling_parts.engines,
    "counters": counters_parts.counters,
    "memory": memory_parts.slowdowns,
    "sigkill": gpu_parts.sudden_death,
    "long": gpu_parts.long_runs,
    "soak": gpu_parts.soak,
    "profile": gpu_parts.profile,
    "pytorch-profile": torch_parts.profile,
}
PARTS = CPU_PARTS | GPU_PARTS
TABLES_OF_PARTS = [sampling_parts.engine_table, counters_parts.tables, memory_parts.slowdown_table]


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout


def describe_machine():
    cpu = next(line for line in Path("/proc/cpuinfo").open() if line.startswith("model name"))
    info = output_of(TRACE, "info").splitlines()
    lines = [" ".join(line.split()) for line in info if line.startswith(("GPU", "Driver", "gput"))]
    cupti = [f"CUPTI{line.split(',')[-1]}" for line in info if line.startswith("CUPTI")]
    rival = [output_of(nsys.find(), "--version").strip()] if nsys.find() else []
    return [*lines, *cupti, *rival, cpu.split(":")[1].strip(), f"Linux {platform.release()}"]


def parse_arguments():
    parser = argparse.ArgumentParser(prog="tests/bench/run", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)} (default: all that can)")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--no-nsys", dest="nsys", action="store_false")
    parser.add_argument("--output", type=Path, default=BUILD / "bench")
    settings = parser.parse_args()
    has_gpu = subprocess.run([TRACE, "info"], capture_output=True).returncode == 0
    possible = PARTS if has_gpu else CPU_PARTS
    if impossible := set(settings.parts) - possible.keys():
        parser.error(f"cannot run {', '.join(impossible)} here; choose from {', '.join(possible)}")
    settings.parts = settings.parts or list(possible)
    return settings


class Results:
    """Saved as they come, so that a benchmark that is cut short keeps what it has."""

    def __init__(self, folder):
        self.path = folder / "results.json"
        self.saved = {"machine": describe_machine(), "runs": {}}
        self.lock = threading.Lock()
        self.failed = False

    def add(self, workload, tool, figures):
        with self.lock:
            self.saved["runs"].setdefault(workload, {}).setdefault(tool, []).append(figures)
            self.path.write_text(json.dumps(self.saved))

    def take(self, rows):
        try:
            for row in rows:
                self.add(*row)
        except Exception:
            traceback.print_exc()
            self.failed = True


def main():
    settings = parse_arguments()
    settings.output.mkdir(parents=True, exist_ok=True)
    results = Results(settings.output)
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(64) as pool:
        settings.scratch = Path(scratch)
        # nsys works on its report long after the program has left the GPU. The rest need not wait.
        settings.take_later = lambda rows: pool.submit(results.take, rows)
        for part in settings.parts:
            print(f"measuring {part}", flush=True)
            results.take(PARTS[part](settings) or [])
    print(present.write_all(results.saved, settings.output, TABLES_OF_PARTS))
    sys.exit(results.failed)


if __name__ == "__main__":
    main()
