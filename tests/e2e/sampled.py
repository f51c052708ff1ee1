"""What a session's samples say, and stand-ins for cubins and for their disassembler."""

import gzip
import struct
from collections import Counter

from rig import wait_until

LONG_SCOREBOARD = "smsp__pcsamp_warps_issue_stalled_long_scoreboard"
EXECUTED = "smsp__sass_inst_executed"
# Engine: a metric of its own, and how much of it the stand-in gives for one launch.
YIELDS = {"PcSampling": (LONG_SCOREBOARD, 3), "SassMetrics": (EXECUTED, 1)}


def await_record(rig, record_type, channel="scope"):
    """Until a published window of the channel has one."""
    wait_until(
        lambda: any(
            record_type.encode() in gzip.decompress(path.read_bytes())
            for path in rig.output.glob(f"*/{channel}.*.gz")
        )
    )


def totals(session, metric):
    """By function."""
    sums = Counter()
    for row in session.rows("profile_sample_batch"):
        if session.dictionaries["metric_dict"][str(row["metric_id"])] == metric:
            name = session.dictionaries["function_dict"][str(row["function_id"])]
            sums[name.removesuffix("@")] += row["metric_value"]
    return sums


def launches_measured(session, engine):
    metric, each = YIELDS[engine]
    return {name: total / each for name, total in totals(session, metric).items()}


def status(session, feature):
    (*_, record) = session.records("capture_capabilities")
    (found,) = (entry for entry in record["capabilities"] if entry["feature"] == feature)
    return found["status"], found["reason_code"]


def listings(session):
    return {record["function_name"]: record for record in session.records("cubin_disassembly")}


def line_table(session, function):
    """From offset to path and line."""
    number = listings(session)[function]["function_id"]
    paths = session.dictionaries.get("source_file_dict")
    return {
        row[4]: (paths[str(row[10])], row[11])
        for record in session.channels["sass"]
        for row in record.get("rows", [])
        if row[3] == number
    }


def make_cubin(*functions):
    """An ELF file with nothing but their symbols, which are numbered from 1."""
    names, symbols = b"\0", bytes(24)
    for function in functions:
        symbols += struct.pack("<IBBHQQ", len(names), 0x12, 0, 1, 0, 0)
        names += function.encode() + b"\0"
    header = struct.pack("<16s24xQ12xH2x", b"\x7fELF", 64, 2)
    sections = struct.pack("<4xI16xQQI20x", 2, 192, len(symbols), 1)
    sections += struct.pack("<4xI16xQQI20x", 3, 192 + len(symbols), len(names), 0)
    return header + sections + symbols + names


def make_nvdisasm(folder, output, status=0):
    """It prints `output`, and notes its arguments in `folder`/calls."""
    tool = folder / "nvdisasm"
    (folder / "listing").write_text(output)
    tool.write_text(f'#!/bin/sh\ncd "{folder}"; echo "$@" >> calls; cat listing; exit {status}\n')
    tool.chmod(0o755)
    return tool
