"""PC sampling, SASS metrics and Deep, on the stand-in."""

import json
import os
import signal

import pytest
from rig import TICK, flat, kernel_counts
from sampled import (
    EXECUTED,
    LONG_SCOREBOARD,
    YIELDS,
    await_record,
    launches_measured,
    status,
    totals,
)

each_engine = pytest.mark.parametrize("engine", YIELDS)
FEATURES = {"PcSampling": "pc_sampling", "SassMetrics": "sass_metrics"}


def test_stalls_and_the_count_of_samples(standin):
    standin.trace("start launch 50 named lossy named lossy", "--passes=PcSampling")
    report = standin.whole_report()
    stalls = {kernel["name"]: kernel["stalls"] for kernel in report["kernels"]}
    assert stalls[TICK] == {"long_scoreboard": 150, "selected": 50}
    assert report["pc_sampling"] == {"samples": 52 * 5 + 2, "dropped": 2, "buffer_overflows": 0}
    assert totals(standin.session(), LONG_SCOREBOARD + "_not_issued") == {TICK: 100, "lossy": 4}


@pytest.mark.parametrize(
    "flag, cycles", [("--passes=PcSampling", 16384), ("--pc-sample-period=5", 32)]
)
def test_the_period_is_recorded(standin, flag, cycles):
    standin.trace("start launch 1", flag)
    (summary,) = standin.session().records("counter_data_quality_summary")
    assert summary["period_cycles"] == cycles


def test_sass_metrics(standin):
    standin.trace("start launch 50", "--passes=SassMetrics")
    report, session = standin.whole_report(), standin.session()
    (explained,) = report["explained"]
    figures = ["warp_executions", "thread_executions", "sectors", "ideal_sectors"]
    assert [explained[figure] for figure in figures] == [50, 1600, 1600, 200]
    (config,) = session.records("sass_config")
    assert len(config["configured_metrics"]) == 4
    assert ["shared" in name for name in config["skipped_metrics"]] == [True, True]


def test_nothing_is_traced_beside_sass_metrics_and_it_says_so(standin):
    summary = standin.trace("start launch 50 memory 4096", "--passes=SassMetrics").stderr
    for text in map(flat, [summary, standin.ask("report", standin.output).stdout]):
        assert "kernels and copies not traced" in text and "--passes=Trace,SassMetrics" in text
    reason = "cupti_kernel_activity_deadlock_risk"
    assert status(standin.session(), "kernel_events") == ("skipped", reason)
    standin.ask("check", standin.output, "--expect", "kernels<1", status=1)
    assert "kernels were not traced" in standin.ask("diff", standin.output, standin.output).stdout


def test_kernels_that_were_not_traced_are_neither_gone_nor_new(standin):
    for name, flags in [("plain", []), ("sass", ["--passes=SassMetrics"])]:
        standin.output = standin.folder / name
        standin.trace("start launch 50", *flags)
    for runs, side in [(["plain", "sass"], "new"), (["sass", "plain"], "old")]:
        reason = f"kernels were not traced in the {side} run"
        said = flat(standin.ask("diff", *runs).stdout)
        assert reason in said and "tick" not in said and "%" not in said
        assert reason in standin.ask("diff", *runs, "--format=csv").stderr
        difference = json.loads(standin.ask("diff", *runs, "--format=json").stdout)
        assert (difference["change"], difference["kernels"]) == ("unknown", [])
    said = flat(standin.ask("check", "sass", "--baseline=plain", status=1).stdout)
    assert "not traced in the new run" in said and "all kernels together" not in said


def test_nor_does_a_session_that_was_cut_short_count_no_kernels(standin):
    said = standin.trace("start launch 3 sync exec-shell true", "--passes=SassMetrics").stderr
    assert "kernels and copies not traced" in said and "kernels" in standin.report()["unrecorded"]


def test_times_come_from_any_other_pass(standin):
    standin.trace("start launch 50", "--passes=SassMetrics", "--metrics=ipc")
    report = standin.report()
    assert kernel_counts(report) == {TICK: 50} and report["explained"][0]["warp_executions"] == 50


@each_engine
@pytest.mark.parametrize(
    "script, flags, measured",
    [
        ("threads 4 500 sleep 300 threads 4 500", [], {TICK: 4000}),
        ("launch 2 graph 10 3 launch 1", [], {TICK: 33}),
        ("launch 2 reset start launch 3", [], {TICK: 5}),
        ("named fleeting launch 1 named fleeting", [], {"fleeting": 2, TICK: 1}),
        ("launch 2 named blur launch 2 named blur", ["--kernel=blur"], {"blur": 2}),
        ("launch 20", ["--launch-skip=5", "--launch-count=3"], {TICK: 3}),
        ("launch 4 _exit 0", [], {TICK: 4}),
    ],
)
def test_each_chosen_launch_counts_once(standin, engine, script, flags, measured):
    standin.trace(f"start {script}", f"--passes={engine}", *flags)
    standin.whole_report()
    assert launches_measured(standin.session(), engine) == measured
    assert status(standin.session(), FEATURES[engine]) == ("collected", "")


@each_engine
def test_figures_are_drained_as_the_program_runs(standin, engine):
    script = "start launch 10 sleep 300 launch 1 await"
    env = {"GPUFL_LOG_ROTATE_AFTER_MS": "1"}
    launcher, pid = standin.start_trace(script, f"--passes={engine}", env=env)
    await_record(standin, "profile_sample_batch")
    await_record(standin, "func_symbol_dict", "sass")
    os.kill(pid, signal.SIGKILL)
    standin.finish(launcher)
    assert 0 < launches_measured(standin.session(), engine)[TICK] <= 11
    assert standin.session().records("cubin_disassembly")


@each_engine
def test_each_capture_has_its_own_figures(standin, engine):
    script = "start launch 1 push a launch 2 pop launch 4 push a launch 8 pop launch 16"
    standin.trace(script, f"--passes={engine}", "--capture-range=nvtx:a")
    assert sum(launches_measured(session, engine)[TICK] for session in standin.sessions()) == 10
    assert all(session.records("cubin_disassembly") for session in standin.sessions())


def test_sampling_goes_on_after_its_buffer_was_full(standin):
    script = "start launch 2 named flood named fleeting launch 4"
    result = standin.trace(script, "--pc-sample-period=6")
    (problem,) = standin.report()["problems"]
    assert "raise --pc-sample-period above 6" in problem and problem in flat(result.stderr)
    assert launches_measured(standin.session(), "PcSampling")[TICK] == 6
    assert status(standin.session(), "pc_sampling") == ("partial", "buffer_overflow")


@pytest.mark.parametrize(
    "engine, variable, value, reason, cure",
    [
        ("PcSampling", "SAMPLING_ERROR", 35, "insufficient_privilege", "run as root"),
        ("PcSampling", "SAMPLING_ERROR", 26, "hardware_busy", "dcgmi profile --pause"),
        ("PcSampling", "STALLS", 0, "no_stall_reasons", "the driver's own CUDA release"),
        ("SassMetrics", "PROFILER_ERROR", 35, "insufficient_privilege", "run as root"),
        ("SassMetrics", "SASS_ERROR", 43, "unsupported_device", "use a whole GPU"),
    ],
)
def test_a_refusal_has_a_cure_and_spares_the_trace(standin, engine, variable, value, reason, cure):
    standin.trace("start launch 5", f"--passes={engine}", env={f"STANDIN_{variable}": str(value)})
    report, session = standin.report(), standin.session()
    (problem,) = report["problems"]
    assert cure in problem and kernel_counts(report) == {TICK: 5}
    assert status(session, FEATURES[engine]) == ("skipped", reason)
    assert session.rows("profile_sample_batch") == [] and not report["kernels"][0].get("stalls")


def test_a_refusal_comes_in_time_for_the_first_copies(standin):
    env = {"STANDIN_PROFILER_ERROR": "35"}
    standin.trace("start memory 4096 launch 1", "--passes=SassMetrics", env=env)
    assert standin.report()["totals"]["copies"] == 3


def test_a_refusal_between_captures_spares_the_next(standin):
    script = "start push a pop graph 1 1 push a launch 2 pop"
    flags = ["--passes=SassMetrics", "--capture-range=nvtx:a"]
    standin.trace(script, *flags, env={"STANDIN_SASS_ERROR": "27"})
    assert kernel_counts(standin.report()) == {TICK: 2}


def test_a_kernel_that_was_not_patched_makes_the_run_incomplete(standin):
    standin.trace("start launch 1 named lossy", "--passes=SassMetrics")
    (problem,) = standin.report()["problems"]
    assert "counted no instructions of some kernels" in problem
    assert status(standin.session(), "sass_metrics") == ("partial", "kernels_not_patched")


def test_so_does_a_graph_that_has_lost_its_patches(standin):
    standin.trace("start graph 2 3", "--passes=SassMetrics", "--launch-skip=1")
    assert status(standin.session(), "sass_metrics") == ("partial", "graphs_not_patched")


def test_a_gpu_fault_is_not_blamed_on_cupti(standin):
    result = standin.trace("start launch 5 fault sync", "--passes=SassMetrics")
    assert "no SASS metrics: a kernel faulted" in result.stderr


@pytest.mark.parametrize(
    "env, metric",
    [
        ({}, EXECUTED),
        ({"GPUFL_DEEP_PC_ONLY": "1"}, LONG_SCOREBOARD),
        ({"STANDIN_SASS_ERROR": "27"}, LONG_SCOREBOARD),
    ],
)
def test_deep_samples_only_in_place_of_sass_metrics(standin, env, metric):
    standin.trace("start launch 5", "--passes=Deep", env=env)
    found = [name for name in [EXECUTED, LONG_SCOREBOARD] if totals(standin.session(), name)]
    assert found == [metric]
    assert len(standin.session().kernels()) == (0 if metric == EXECUTED else 5)


def test_both_engines_in_one_process(standin):
    env = standin.without_launcher(True) | {"GPUFL_ENGINE_COMBO": "PcSampling,SassMetrics"}
    assert "a pass of its own" in standin.run(standin.command("start launch 5"), env).stderr
    assert launches_measured(standin.session(), "SassMetrics") == {TICK: 5}
