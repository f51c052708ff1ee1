"""Running Nsight Systems as the benchmark and the GPU tests do."""

import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path


def find():
    """The one on PATH, or the one that comes with Nsight Compute, or None."""
    bundled = sorted(Path("/opt/nvidia/nsight-compute").glob("*/host/target-linux-*/nsys"))
    return shutil.which("nsys") or (str(bundled[-1]) if bundled else None)


def command(report, *flags):
    options = ["-t", "cuda,nvtx", "-s", "none", "--cpuctxsw=none", "-f", "true"]
    return [find(), "profile", *options, *flags, "-o", str(report)]


def query(report, sql):
    assert Path(f"{report}.nsys-rep").exists(), "nsys wrote no report; it needs Debian's libdw1"
    database = f"{report}.sqlite"
    export = [find(), "export", "-t", "sqlite", "-f", "true", "-o", database, f"{report}.nsys-rep"]
    subprocess.run(export, check=True, capture_output=True)
    with closing(sqlite3.connect(database)) as connection:
        return connection.execute(sql).fetchall()
