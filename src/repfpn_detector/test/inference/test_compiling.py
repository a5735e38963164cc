import os
import subprocess
import sys

import pytest

PROGRAM = """
import numpy as np
from repfpn_detector.inference.compiling import compiled

@compiled("uint8[:]", "int64")
def pick(values, index):
    return values[index]

assert pick(np.arange(9, dtype=np.uint8)[::2], 3) == 6
try:
    pick(np.zeros(2, np.uint8), 2)
except IndexError:
    print("cached" if pick.stats.cache_hits else "compiled")
"""


@pytest.fixture
def run(tmp_path):
    def run(prelude="", **variables):
        program = tmp_path / "program.py"
        if not program.exists():
            program.write_text(prelude + PROGRAM)
        environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"} | variables
        return subprocess.check_output(
            [sys.executable, program], env=environment, text=True
        ).strip()

    return run


def test_a_loop_is_compiled_once_and_again_if_its_cache_is_cut_short(run, tmp_path):
    assert [run(), run()] == ["compiled", "cached"]
    next(tmp_path.rglob("*.nbc")).write_bytes(b"")
    assert run() == "compiled"


def test_it_runs_with_nowhere_to_write(run, tmp_path):
    (blocked := tmp_path / "__pycache__").touch()
    assert run(HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == "compiled"


def test_it_runs_beside_a_coverage_that_numba_cannot_use(run, tmp_path):
    (tmp_path / "coverage.py").touch()
    assert run("import coverage") == "compiled"
