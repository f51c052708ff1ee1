"""The parts that need no GPU. Each yields (workload, tool, figures) for every run."""

import os
import shutil
import statistics
import subprocess
import time

from bench.tools import BUILD, TRACE, Tool, report_of, start, turns
from e2e import browser

PROGRAM = BUILD / "tests/bench_cpu"
KERNELS = 3_000_000
# Frame times while the view pans, at each of several zooms.
PAN = """const times = [];
for (const share of [1, 0.1, 0.003, 0.0001]) {
    for (let step = 0; step < 30; step++) {
        const [first, last] = timeline.whole, began = performance.now();
        timeline.move(first + step * share * (last - first) / 100, share * (last - first));
        timeline.draw();
        timeline.canvas.getContext("2d").getImageData(0, 0, 1, 1);
        times.push(performance.now() - began);
    }
}
return times;"""


def write_kernels(settings, count, shapes):
    output = settings.scratch / f"writer-{time.monotonic_ns()}"
    program = [PROGRAM, "writer", str(count), str(shapes)]
    run = start(Tool("untraced"), program, settings.scratch, {"GPUFL_LOG_DIR": str(output)})
    figures = run.finish().figures
    figures["log_bytes"] = sum(path.stat().st_size for path in output.glob("*/*.gz"))
    return output, figures


def writer(settings):
    for shapes in [1, 100] * settings.rounds:
        output, figures = write_kernels(settings, KERNELS, shapes)
        assert report_of(output)["totals"]["kernels"] == KERNELS
        yield f"writer, {shapes} shape{'s' * (shapes > 1)}", "gputrace", figures


def measure_report(output):
    """The peak is read from /proc: a child's own count starts at its parent's size."""
    start_s, peak_kib = time.monotonic(), 0
    with subprocess.Popen([TRACE, "report", output, "-o", os.devnull]) as process:
        while process.poll() is None:
            with open(f"/proc/{process.pid}/status") as status:
                peaks = [int(line.split()[1]) for line in status if line.startswith("VmHWM")]
            peak_kib = max([peak_kib, *peaks])
            time.sleep(0.01)
    return {"report_s": time.monotonic() - start_s, "rss_mib": peak_kib / 1024}


def reader(settings):
    for count, round_count in [(10_000_800, settings.rounds), (100_000_800, 1)]:
        output, _ = write_kernels(settings, count, 100)
        assert report_of(output)["totals"]["kernels"] == count
        for _ in range(round_count):
            program = [PROGRAM, "inflate", *output.glob("*/*.gz")]
            inflate = start(Tool("untraced"), program, settings.scratch).finish()
            figures = measure_report(output) | {"inflate_s": inflate.figures["seconds"]}
            yield f"report on {count // 10**6} M kernels", "gputrace", figures
        shutil.rmtree(output)


def viewer(settings):
    output, _ = write_kernels(settings, 1_000_800, 100)
    page = output / "report.html"
    subprocess.run([TRACE, "report", output, "-o", page], check=True)
    for _ in range(settings.rounds):
        if not (driver := browser.start()):
            return
        with driver:
            driver.get(page.as_uri())
            figures = {"open_ms": browser.settle(driver), "page_bytes": page.stat().st_size}
            figures["frame_ms"] = statistics.quantiles(driver.execute_script(PAN), n=20)[-1]
            assert driver.execute_script("return timeline.data.rows[0].count") == 1_000_800
        yield "page of 1 M kernels", "gputrace", figures


def hooks(settings):
    standin = {"LD_LIBRARY_PATH": str(BUILD / "tests/standin")}
    for tool in turns([Tool("untraced"), Tool("gputrace")], settings.rounds):
        run = start(tool, [PROGRAM, "nvtx", "300000"], settings.scratch, standin).finish()
        if tool.name == "gputrace":
            assert report_of(run.folder / "out")["ranges"][0]["count"] == 300_000
        yield "NVTX push and pop", tool.label, run.figures
        run = start(tool, [PROGRAM, "spawn", "300"], settings.scratch).finish()
        yield "child process", tool.label, run.figures
