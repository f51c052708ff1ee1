"""What `trace serve` tells its pages about runs."""

import os
import shutil
import signal
from pathlib import Path

import pytest
from invent import MS, START_NS, US, Invented
from logs import Session
from rig import SANITISERS, is_gone, wait_until
from served import ServedRun, Server

STREAM = "GPU 0 stream 7"


@pytest.fixture
def server(standin):
    with Server(standin, folder=standin.output) as made:
        yield made


def test_ranks_and_passes_are_grouped_and_searched(standin, server):
    for rank, index in [(0, 0), (1, 0), (0, 1), (1, 1)]:
        marks = {"analysis_id": "a", "pass_index": index, "pass_count": 2}
        marks["pass_name"] = ["Trace", "Deep"][index]
        made = Invented(app="Train", rank=rank, hostname=f"node{rank}", **marks)
        made.kernels("k", 10, US, 2 * US).save(standin.output, f"s{index}{rank}", end=MS)
    later = Invented(gpu="Other GPU", gputrace_run_id="later", ts_ns=START_NS + 1)
    shutil.copytree(later.kernel("k", 5, US).save(standin.output), standin.output / "copies/s")
    newest, run = server.runs()
    assert (newest["id"], newest["kernels"], newest["gpus"]) == ("later", 1, ["Other GPU"])
    assert (run["session_count"], run["rank_count"], run["pass_count"]) == (4, 2, 2)
    assert (run["passes"], newest["passes"]) == (["Trace", "Deep"], [])
    assert (run["hosts"], run["duration_ns"], run["state"]) == (["node0", "node1"], MS, "recorded")
    assert run["kernels"] == server.get("/api/report", id="run").json["totals"]["kernels"] == 20
    assert server.get("/api/report", id="run", session="s11").json["totals"]["kernels"] == 10
    sessions = server.runs(id="run")[0]["sessions"]
    assert [session["id"] for session in sessions] == ["s00", "s01", "s10", "s11"]
    searches = {"train NODE1": ["run"], "other": ["later"], "s10": ["run"], "train other": []}
    for words, found in searches.items():
        assert [run["id"] for run in server.runs(q=words)] == found
    assert server.get("/api/runs", limit=1).json == {"count": 2, "runs": [newest]}
    for index in [0, 1]:
        shutil.rmtree(standin.output / f"s{index}1")
    assert server.runs(id="run")[0]["kernels"] == 10
    assert not list(standin.output.glob(".*"))


def test_a_live_run_grows_in_the_folder_and_over_the_network(standin, server):
    with Server(standin) as receiver:
        env = receiver.env | {"GPUFL_LOG_ROTATE_AFTER_MS": "100"}
        launcher, _ = standin.start_trace("start launch 7 sync await launch 5", "--upload", env=env)

        def shows(which, state, count):
            runs = [r for r in which.runs() if r["state"] in state and r["kernels"] == count]
            report = runs and which.get("/api/report", id=runs[0]["id"]).json
            return runs and report["totals"]["kernels"] == count

        wait_until(lambda: shows(server, ["running"], 7))
        wait_until(lambda: shows(receiver, ["receiving", "received"], 7))
        assert "its upload has not finished" in standin.report(receiver.folder)["problems"][-1]
        assert standin.finish(launcher, "\n").returncode == 0
        wait_until(lambda: shows(server, ["recorded"], 12) and shows(receiver, ["complete"], 12))


def test_a_span_has_every_slice_to_the_pixel(standin, server):
    """Two bursts with a gap between them, and one slow launch."""
    starts = [n * US + (n >= 20_000) * 50 * MS for n in range(40_000)]
    made = Invented()
    for number, at in enumerate(starts):
        made.kernel("k", at, 900 if number == 31_234 else 100 + number % 7)
    made.save(standin.output, end=100 * MS)
    run = ServedRun(server, "run")
    place = run.place(STREAM)
    for part in [run.timeline["parts"][place], run.span(place, 0, 90 * MS, 100)]:
        slices, grain = part["slices"], part["grain"]
        assert len(slices) <= 2 * 90 * MS / grain + 2 and sum(s.count for s in slices) == 40_000
        assert sum(s.detail if s.count > 1 else s.duration for s in slices) == sum(
            row[3] for row in made.rows["kernel_event_batch"]
        )
        assert max(s.duration for s in slices) < grain <= 900 * US
    close = run.span(place, 75 * MS, 76 * MS, 1000)
    assert close["grain"] == 0 and len(close["slices"]) <= 1000 + 2 * 128
    shown = [(s.start, s.duration) for s in close["slices"] if 75 * MS <= s.start < 76 * MS]
    assert shown == [(starts[n], 100 + n % 7) for n in range(25_000, 26_000)]
    head, launches = run.launches("k")
    assert (head["count"], head["listed"], len(launches)) == (40_000, 100, 200)
    assert sorted(s.start for s in launches)[:100] == starts[:100]
    assert sorted(s.duration for s in launches)[-100:] == [106] * 99 + [900]
    for start, end, pixels in [
        (-(2**63), 2**63 - 1, 0),
        (5, -5, -1),
        (2**62, 2**62, 2**40),
    ]:
        assert run.span(place, start, end, pixels)["slices"]
    for rows in ["", "-1", "0,", "0;0", len(run.rows), ",".join("0" * 65)]:
        assert server.get("/api/span", digest=run.digest, rows=rows).refusal == (400, "bad_rows")
    assert server.get("/api/launches", digest=run.digest, name=9).refusal == (400, "bad_name")


def test_a_counters_peak_does_not_outlast_it(standin, server):
    made = Invented()
    for number in range(300):
        made.sample(number * US, clock=2000 if number == 100 else 500)
    made.sample(900 * MS, clock=700).save(standin.output, end=1000 * MS)
    run = ServedRun(server, "run")
    points = run.span(run.place("GPU 0 clock"), 0, 1000 * MS, 10)["slices"]
    assert [(p.start, p.duration / 100) for p in points] == [
        (0, 2000),
        (299 * US, 500),
        (900 * MS, 700),
    ]


def test_a_run_is_read_once_until_others_take_its_place(standin, server):
    for number in range(33):
        Invented(gputrace_run_id=str(number)).save(standin.output, f"s{number}")
    digest = ServedRun(server, "0").digest
    assert ServedRun(server, "0").digest == digest
    for number in range(1, 33):
        assert server.get("/api/report", id=number).status == 200
    assert server.get("/api/timeline", digest=digest).refusal == (410, "gone")
    assert ServedRun(server, "0").digest != digest


def test_a_slow_reading_tells_its_progress_and_dies_with_the_server(standin):
    """A pipe in place of a window holds the worker up."""
    os.mkfifo(Invented().kernel("k", 0, US).save(standin.output) / "device.2.log")
    server = Server(standin, folder=standin.output)
    page = server.request("GET", "/run?id=run")
    assert (page.status, page.headers["Refresh"]) == (202, "0") and b"<progress" in page.body
    assert 0 <= server.request("GET", "/api/report?id=run").json["progress"] < 1
    children = Path(f"/proc/{server.process.pid}/task/{server.process.pid}/children")
    os.kill(int(wait_until(children.read_text)), signal.SIGKILL)
    assert b"ended with signal SIGKILL" in server.get("/run", id="run").body
    wait_until(lambda: server.request("GET", "/run?id=run").status == 202)
    worker = int(wait_until(children.read_text))
    server.kill()
    wait_until(lambda: is_gone(worker))


@pytest.mark.skipif(bool(SANITISERS), reason="a sanitiser cannot start under a limit on memory")
def test_a_run_that_takes_too_much_memory_fails_alone(standin):
    Invented().kernel("k" * (24 << 20), 0, US).save(standin.output)
    Invented(gputrace_run_id="small").kernel("k", 0, US).save(standin.output, "t")
    with Server(standin, "--memory-limit=16MiB", folder=standin.output) as server:
        answer = server.get("/api/report", id="run")
        assert (
            answer.status == 500 and "raise the server's --memory-limit" in answer.json["message"]
        )
        assert server.get("/api/report", id="small").json["totals"]["kernels"] == 1


@pytest.mark.parametrize(
    "flag, words",
    [("--segment-max-rows=20", "a further segment"), ("--passes=Trace,Trace", "pass 2 has no")],
)
def test_a_run_misses_its_later_sessions_and_one_session_does_not(standin, server, flag, words):
    standin.trace("start " + "launch 30 sync sleep 250 " * 3, flag)
    sessions = map(Session, {log.parent for log in standin.output.rglob("*.log.gz")})
    starts = [(session.records("job_start")[0], session) for session in sessions]
    (start, _), *later = sorted(starts, key=lambda pair: pair[0]["ts_ns"])
    for _, session in later:
        shutil.rmtree(session.path)
    (run,) = wait_until(lambda: [run for run in server.runs() if run["session_count"] == 1])
    (problem,) = server.get("/api/report", id=run["id"]).json["problems"]
    assert words in problem
    assert server.get("/api/report", id=run["id"], session=start["session_id"]).json["complete"]
