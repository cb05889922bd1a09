"""Finds the programs that `scripts/test` installs, and helps to run them."""

import os
import shutil
import socket
import time

import pytest

from support.paths import ROOT

_TOOLS = ROOT / ".tools" / "bin"


def find_program(*names):
    """The path of the first of these that is installed. Without any: skip, or in CI, fail."""
    folders = [os.environ["PATH"], "/usr/sbin", str(_TOOLS)]
    for name in names:
        if path := shutil.which(name, path=os.pathsep.join(folders)):
            return path
    give_up = pytest.fail if os.environ.get("CI") else pytest.skip
    give_up(f"needs {' or '.join(names)}")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_for(condition, seconds=60):
    """Block until `condition()` is true, and return what it gave."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {condition}"
        time.sleep(0.02)
    return result
