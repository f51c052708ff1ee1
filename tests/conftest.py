import functools
import signal
import subprocess

import pytest
from rig import TRACE, Rig


@functools.cache
def has_gpu():
    return subprocess.run([TRACE, "info"], capture_output=True).returncode == 0


def pytest_configure():
    """A shell's background job ignores these, and the programs under test would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not has_gpu():
        pytest.skip("no GPU")


@pytest.fixture(params=["standin", pytest.param("gpu", marks=pytest.mark.gpu)])
def rig(request, tmp_path):
    """Runs the test on the stand-in, and again on a real GPU."""
    with Rig(tmp_path, real=request.param == "gpu") as made:
        yield made


@pytest.fixture
def standin(tmp_path):
    with Rig(tmp_path, real=False) as made:
        yield made


@pytest.fixture
def gpu(tmp_path):
    with Rig(tmp_path, real=True) as made:
        yield made
