"""CUPTI is switched off, detached and brought back between captures."""

import os
import signal
import subprocess
import time

import pytest
from rig import SANITISERS, TRACE, flat, needs_prompt_signals, range_kernels, wait_until
from test_control import captured, runs, start_serving
from test_other_profilers import LINKED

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


def test_a_refusal_is_told_once_for_a_start(standin):
    launcher, _ = standin.start_trace(
        "start await", "--paused", env={"STANDIN_SUBSCRIBE_ERROR": "39"}
    )
    standin.ask("start")
    standin.finish(launcher)
    (problem,) = standin.report()["problems"]
    assert "when a capture starts" in problem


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


def assert_detached_only_afterwards(rig, work, env):
    waits = "sleep 20 sync-stream " * 5
    script = f"start end-capture sleep 400 {work} {waits} say busy sync sleep 1100 sync"
    said = rig.run(rig.traced(script, "-v"), DETACH_SOON | env, stderr=subprocess.STDOUT).stdout
    assert said.index("switched off") < said.index("busy\n") < said.index("CUPTI is detached")


def test_cupti_is_not_detached_under_a_long_kernel(rig):
    """Detaching would wait for it, and it might be waiting for the program."""
    assert_detached_only_afterwards(rig, "stream 2 spin 2000 stream 1", {})


def test_nor_under_one_that_is_launched_while_the_gpu_is_asked(standin):
    assert_detached_only_afterwards(standin, "", {"STANDIN_RACING_LAUNCH": "1"})


def test_cupti_is_attached_early_where_several_gpus_are_used(standin):
    env = DETACH_SOON | {"STANDIN_USES_EVERY_GPU": "1"}
    script = f"start launch 4 sleep 1000 capture launch 6 {PAUSE}"
    said = standin.trace(script, "--paused", "-v", env=env).stderr
    assert "uses several GPUs" in said and "detached" not in said
    assert captured(standin.whole_report()) == [(1, 6)]


def test_nor_is_it_detached_there(standin):
    env = DETACH_SOON | {"STANDIN_USES_EVERY_GPU": "1"}
    assert "is detached" not in standin.trace(f"start launch 6 {PAUSE}", "-v", env=env).stderr


def test_a_fault_is_named_after_a_late_attach(rig):
    script = "start launch 1 sync capture launch 5 fault sleep 50"
    assert "GPU fault: illegal address" in flat(rig.trace(script, "--paused").stderr)


@pytest.mark.skipif(bool(SANITISERS), reason="sanitisers refuse RTLD_DEEPBIND")
def test_a_takeover_is_noticed_after_a_late_attach(standin):
    script = f"start capture launch 10 deep-{LINKED} profile launch 7 unprofile"
    assert "another CUPTI client took over" in flat(standin.trace(script, "--paused").stderr)


def test_a_capture_is_exact_after_another_profiler_has_attached_cupti(rig):
    again = "profile launch 7 capture launch 25 sync unprofile"
    script = f"start capture launch 500 {PAUSE} {LINKED} {again}"
    assert "is detached" in rig.trace(script, "--paused", "-v", env=DETACH_SOON).stderr
    assert captured(rig.whole_report()) == [(1, 500), (2, 25)]


@pytest.mark.parametrize("detach_count", [0, 100])
def test_no_busy_thread_is_lost_in_a_switch(rig, detach_count):
    env = DETACH_SOON | {"GPUTRACE_DETACH_MAX": str(detach_count), "STANDIN_ATTACH_MS": "50"}
    script = "start begin-serving 1 await end-serving"
    launcher, _ = rig.start_trace(script, "--paused", "-v", env=env)
    for _ in range(8):
        rig.ask("start", "--for=0.3s")
        report = rig.report(None, "--capture=last")
        bursts = sum(entry["count"] for entry in report["ranges"])
        assert bursts > 8
        # Each of 4 threads may have a burst across either edge, and more if the switch is
        # held up. A lost thread would cost a quarter.
        assert 8.5 * (bursts - 8) <= report["totals"]["kernels"] <= 10 * bursts
        assert sum(range_kernels(report).values()) == report["totals"]["kernels"]
        time.sleep(0.05)
    said = rig.finish(launcher).stderr
    assert "switched off" in said and ("is detached" in said) == bool(detach_count)
    assert rig.whole_report()["totals"]["kernels"] > 0


def test_a_launch_across_a_stop_keeps_its_range(standin):
    script = "start begin-serving 0 await end-serving"
    standin.start_trace(script, "--paused", env={"STANDIN_SLOW_ENTRY": "1"})
    for _ in range(4):
        standin.ask("start", "--for=0.1s")
    report = standin.report()
    assert range_kernels(report) == {"burst": report["totals"]["kernels"]}


@pytest.mark.parametrize("detach_count", [0, 100])
def test_a_start_says_when_it_waits_for_a_long_kernel(rig, detach_count):
    env = {"GPUTRACE_DETACH_MAX": str(detach_count), "STANDIN_ATTACH_MS": "3000"}
    script = "start stream 2 spin 5000 stream 1 await launch 3 sync"
    launcher, _ = rig.start_trace(script, "--paused", env=env)
    assert ("still starting" in rig.ask("start").stderr) == bool(detach_count)
    rig.finish(launcher)
    assert captured(rig.whole_report()) == [(1, 3)]


def kernel_span(session):
    times = [row["time_ns"] for row in session.kernels()]
    return min(times), max(times)


def test_a_timed_capture_counts_from_when_the_slowest_process_begins(standin):
    serve = f"{standin.actor} start serve launches 5"
    script = f"exec 3<&0; {serve} <&3 & STANDIN_ATTACH_MS=1500 {serve}"
    launcher = start_serving(standin, ["sh", "-c", script], "--paused")
    assert launcher.stdout.readline() == "serving\n"
    assert "in 2 processes" in standin.ask("start", "--for=1s").stderr
    firsts, lasts = zip(*map(kernel_span, standin.sessions()))
    assert len(firsts) == 2 and min(lasts) - max(firsts) > 250_000_000


def test_a_timed_start_during_another_attach(standin):
    env = {"STANDIN_ATTACH_MS": "3000", "STANDIN_USES_EVERY_GPU": "1"}
    start_serving(standin, "start serve launches 5", "--paused", env=env)
    time.sleep(0.3)
    assert "has not answered" not in standin.ask("start", "--for=0.5").stderr
    assert standin.whole_report()["totals"]["kernels"] > 0


def test_a_stop_during_the_programs_own_slow_start(standin):
    script = "start say serving capture await"
    start_serving(standin, script, "--paused", env={"STANDIN_ATTACH_MS": "4000"})
    time.sleep(0.3)
    assert "still attaching CUPTI" in standin.ask("stop").stderr


def test_a_warm_up_has_cupti_attached_from_the_start(standin):
    refusing = {"STANDIN_SUBSCRIBE_ERROR": "39"}
    assert "CUPTI" in standin.trace("start launch 1 sync", "--warmup=1h", env=refusing).stderr


def start_slowly(standin, *flags):
    env = {"STANDIN_ATTACH_MS": "5000"}
    launcher = start_serving(standin, "start serve launches 5", "--paused", env=env)
    command = standin.start([TRACE, "start", *flags])
    assert "still starting" in command.stderr.readline()
    return launcher, command


def assert_never_begins(standin, launcher):
    wait_until(lambda: runs(standin)[0]["processes"][0]["state"] == "paused")
    assert "stayed paused" in standin.finish(launcher).stderr


def test_a_stop_calls_a_slow_start_off(standin):
    launcher, command = start_slowly(standin)
    (run,) = runs(standin)
    assert (run["state"], run["processes"][0]["state"]) == ("recording", "starting")
    said = standin.ask("stop").stderr
    assert "still attaching CUPTI" in said and "ended before it had begun" in said
    said = standin.finish(command).stderr
    assert "taken the capture over" in said and "is recording" not in said
    assert_never_begins(standin, launcher)


@needs_prompt_signals
def test_so_does_ctrl_c(standin):
    launcher, command = start_slowly(standin, "--for=1h")
    command.send_signal(signal.SIGINT)
    said = standin.finish(command).stderr
    assert "has yet to begin" in said and "ended before it had begun" in said
    assert_never_begins(standin, launcher)


def test_a_timed_start_after_one_that_was_called_off(standin):
    start_slowly(standin)
    standin.ask("stop")
    assert "capture 2: " in standin.ask("start", "--for=0.5").stdout


def test_a_program_that_ends_during_a_slow_start(standin):
    launcher, command = start_slowly(standin)
    os.killpg(launcher.pid, signal.SIGKILL)
    assert standin.finish(command).stderr.endswith(" has ended\n")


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
