"""The clock counts a method's own work. The work here is to use up a set amount of CPU time."""

import os
import subprocess
import sys

import pytest

WORK = 0.1
BURN = """
import time

def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass
"""
PROGRAM = f"""
import importlib
from evoensemble.utils.compiled import kernel
from evoensemble.utils.costs import CLOCK, pause_clock_for_imports
from evoensemble.utils.parallel import in_processes, in_threads
from burning import burn

def work_and_import(name):
    burn({WORK})
    importlib.import_module(name)

def statement():
    import slow0
    burn({WORK})

def failure():
    try:
        import broken
    except ImportError:
        burn({WORK})

def compiling():
    kernel(lambda: 1)()
    burn({WORK})

def threads():
    in_threads(work_and_import, ["slow1", "slow2"], 2)

def processes():
    in_processes(work_and_import, ["slow3", "slow4"], 2)

if __name__ == "__main__":
    pause_clock_for_imports()
    for case in (processes, statement, failure, compiling, threads):
        CLOCK.restart()
        case()
        print(case.__name__, CLOCK.cpu_seconds(), CLOCK.total_seconds())
"""


def test_imports_and_compiling_do_not_count_in_any_thread_or_process(tmp_path):
    slow_import = f"from burning import burn\nburn({3 * WORK})\n"
    sources = {f"slow{number}": slow_import for number in range(5)}
    sources |= {"burning": BURN, "program": PROGRAM, "broken": slow_import + "import absent_module\n"}
    for name, source in sources.items():
        (tmp_path / f"{name}.py").write_text(source)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    printed = subprocess.check_output([sys.executable, tmp_path / "program.py"], env=environment, text=True)

    pieces_of_work = {"statement": 1, "failure": 1, "compiling": 1, "threads": 2, "processes": 2}
    for case, counted, total in map(str.split, printed.splitlines()):
        expected = pieces_of_work.pop(case) * WORK
        assert expected <= float(counted) == pytest.approx(expected, abs=WORK), case
        assert float(total) > expected + WORK, case
    assert not pieces_of_work
