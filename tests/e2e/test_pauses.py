"""CUPTI is switched off, detached and brought back between captures."""

import subprocess
import time

import pytest
from rig import range_kernels
from test_control import captured

PAUSE = "end-capture launch 1000 " + "sleep 50 sync-stream " * 10
DETACH_SOON = {"GPUTRACE_LINGER_MS": "0"}


@pytest.mark.parametrize("allowed, detached", [("100", 3), ("1", 1)])
def test_cupti_is_detached_in_a_pause_and_comes_back_whole(rig, allowed, detached):
    work = "capture push step launch 25 memory 4096 pop sync"
    script = f"start launch 1 sync {f'{work} {PAUSE} ' * 3} {work} exit 0"
    result = rig.trace(script, "--paused", "-v", env=DETACH_SOON | {"GPUTRACE_DETACH_MAX": allowed})
    assert result.stderr.count("CUPTI is detached") == detached
    report = rig.whole_report()
    assert captured(report) == [(number, 25) for number in range(1, 5)]
    assert range_kernels(report) == {"step": 100}
    assert (report["totals"]["copies"], report["totals"]["syncs"]) == (12, 4)


@pytest.mark.parametrize(
    "before, within", [("graph 10 1", "replay 1"), ("", "begin-graph launch 10 end-graph")]
)
def test_cupti_stays_once_it_has_met_a_graph(rig, before, within):
    script = f"start {before} capture {within} {PAUSE} replay 99 sync capture replay 2 sync"
    result = rig.trace(script, "--paused", "-v", env=DETACH_SOON)
    assert "detached" not in result.stderr and result.stdout == ""
    assert captured(rig.whole_report())[-1] == (2, 20)


def test_a_paused_program_has_no_cupti_attached(standin):
    refusing = {"STANDIN_SUBSCRIBE_ERROR": "39"}
    assert "CUPTI" not in standin.trace("start launch 1 sync", "--paused", env=refusing).stderr
    script = "start capture launch 1 end-capture"
    assert "when a capture starts" in standin.trace(script, "--paused", env=refusing).stderr
    assert not standin.report()["complete"]


@pytest.mark.parametrize(
    "flags, env",
    [
        ([], {"GPUTRACE_DETACH_MAX": "0"}),
        ([], {"STANDIN_CUPTI_VERSION": "23", "STANDIN_DRIVER_VERSION": "12050"}),
        (["--fault-safe"], {}),
        (["--events=+api"], {}),
        (["--capture-range=cuda-profiler"], {}),
    ],
)
def test_cupti_stays_where_detaching_would_do_harm(standin, flags, env):
    script = f"start capture launch 1 {PAUSE}"
    assert "detached" not in standin.trace(script, "-v", *flags, env=DETACH_SOON | env).stderr
    assert standin.whole_report()["totals"]["kernels"] == 1


def test_cupti_is_not_detached_under_a_long_kernel(rig):
    """Detaching would wait for it, and it might be waiting for the program."""
    waits = "sleep 20 sync-stream " * 5
    script = f"start end-capture sleep 400 stream 2 spin 2000 stream 1 {waits} say busy sync"
    command = rig.traced(f"{script} sleep 1100 sync", "-v")
    said = rig.run(command, DETACH_SOON, stderr=subprocess.STDOUT).stdout
    assert said.index("switched off") < said.index("busy\n") < said.index("CUPTI is detached")


@pytest.mark.parametrize("detach_count", [0, 100])
def test_no_busy_thread_is_lost_in_a_switch(rig, detach_count):
    env = DETACH_SOON | {"GPUTRACE_DETACH_MAX": str(detach_count), "STANDIN_ATTACH_MS": "50"}
    script = "start begin-serving 1 await end-serving"
    launcher, _ = rig.start_trace(script, "--paused", "-v", env=env)
    for _ in range(8):
        rig.ask("start", "--for=0.3s")
        report = rig.report(None, "--capture=last")
        bursts = sum(entry["count"] for entry in report["ranges"])
        # Each of 4 threads may have a burst across either edge.
        assert 10 * (bursts - 8) <= report["totals"]["kernels"] <= 10 * bursts
        assert sum(range_kernels(report).values()) == report["totals"]["kernels"]
        time.sleep(0.05)
    said = rig.finish(launcher).stderr
    assert "switched off" in said and ("is detached" in said) == bool(detach_count)
    assert rig.whole_report()["totals"]["kernels"] > 0


@pytest.mark.parametrize("detach_count", [0, 100])
def test_a_start_says_when_it_waits_for_a_long_kernel(rig, detach_count):
    env = {"GPUTRACE_DETACH_MAX": str(detach_count), "STANDIN_ATTACH_MS": str(30 * detach_count)}
    script = "start stream 2 spin 5000 stream 1 await launch 3 sync"
    launcher, _ = rig.start_trace(script, "--paused", env=env)
    assert ("still starting" in rig.ask("start").stderr) == bool(detach_count)
    rig.finish(launcher)
    assert captured(rig.whole_report()) == [(1, 3)]


def test_a_start_in_the_middle_of_a_stream_capture(rig):
    script = "start begin-graph launch 4 await launch 6 end-graph replay 3 sync"
    launcher, _ = rig.start_trace(script, "--paused")
    rig.ask("start")
    result = rig.finish(launcher)
    assert (result.returncode, result.stdout) == (0, ""), result.stderr
    assert captured(rig.whole_report()) == [(1, 30)]


def test_a_graph_that_is_made_between_captures(rig):
    again = "capture push step replay 2 pop sync"
    script = f"start capture launch 1 {PAUSE} graph 10 5 sync {again} {PAUSE} replay 9 {again}"
    result = rig.trace(script, "--paused", "-v", env=DETACH_SOON)
    assert result.stderr.count("CUPTI is detached") == 1 and result.stdout == ""
    report = rig.whole_report()
    assert captured(report) == [(1, 1), (2, 20), (3, 20)] and range_kernels(report) == {"step": 40}


def test_a_thread_whose_calls_all_get_one_id_is_reported(standin):
    standin.trace("start push step launch 100 pop sync", env={"STANDIN_MISS_EXITS": "1"})
    (problem,) = standin.report()["problems"]
    assert "the same id" in problem
