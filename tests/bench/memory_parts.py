"""What each tool of memory analysis costs, beside compute-sanitizer's memcheck."""

import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
import time

from bench.present import ratio, table, with_spread
from bench.tools import BUILD, ROOT, TRACE, report_of, turns

MEMCHECK = "compute-sanitizer --tool memcheck"
RIVALS = ["untraced", MEMCHECK, "app_metric", "app_analysis", "hot_analysis", "uvm_advisor"]
OTHERS = ["untraced", "app_analysis_cpu", "time_hotness_cpu", "mem_trace", "code_check"]
VECTOR_ADD, ADD_DOUBLES = BUILD / "samples/vector_add", BUILD / "samples/add_doubles"
TRAINING = [sys.executable, ROOT / "samples/train.py"]
# Label: the command, its accesses if they are known, the tools and their rounds.
PROGRAMS = {
    "50 launches, 2,517 M accesses": ([VECTOR_ADD, str(1 << 24)], 150 << 24, RIVALS, 3),
    "4,000 launches, 1,200 M accesses": ([ADD_DOUBLES, "4000"], 12 * 10**8, RIVALS, 3),
    "50 launches, 39 M accesses": ([VECTOR_ADD, str(1 << 18)], 150 << 18, OTHERS, 1),
}
if importlib.util.find_spec("torch"):
    PROGRAMS["the PyTorch sample"] = (TRAINING, None, RIVALS, 1)


def time_command(tool, program, access_count, scratch):
    folder = tempfile.mkdtemp(dir=scratch)
    prefixes = {"untraced": [], MEMCHECK: MEMCHECK.split()}
    prefix = prefixes.get(tool, [TRACE, "-o", folder, "-t", tool, "--"])
    env = {**os.environ, "HOME": str(scratch)}
    start_s = time.monotonic()
    subprocess.run([*prefix, *program], check=True, capture_output=True, env=env)
    wall_s = time.monotonic() - start_s
    if tool not in prefixes:
        report = report_of(folder)
        assert report["complete"], report["problems"]
        counted = report["memory_analysis"].get("total_accesses")
        is_right = counted == access_count if access_count else counted > 0
        assert tool == "code_check" or is_right, (tool, counted)
    return {"wall_s": wall_s}


def slowdowns(settings):
    has_memcheck = shutil.which(MEMCHECK.split()[0])
    for label, (program, access_count, tools, round_count) in PROGRAMS.items():
        for tool in turns([t for t in tools if t != MEMCHECK or has_memcheck], round_count):
            yield label, tool, time_command(tool, program, access_count, settings.scratch)


def slowdown_table(runs):
    rows = [
        [
            label,
            tool,
            with_spread(runs[label][tool], "wall_s", 2),
            *(ratio(runs[label], "wall_s", over, of=tool) for over in ["untraced", MEMCHECK]),
        ]
        for label in PROGRAMS
        for tool in runs.get(label, [])
    ]
    header = ["Program", "Tool", "Seconds", "over untraced", "over memcheck"]
    return table("Memory analysis, the whole command", header, rows)
