"""The kernel cache never serves stale code, and never stands between a user and a result."""

import logging
import os
import pwd
import subprocess
import sys
import tempfile
from enum import IntEnum
from types import ModuleType
from typing import NamedTuple

import numba
import numpy as np
import pytest

from evoensemble.utils import compiled
from evoensemble.utils.compiled import cache_folder, kernel

HEADER = "from evoensemble.utils.compiled import kernel\n"


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(compiled, "_KERNELS", [])


def define(expression, **constants):
    """A new kernel, as another process would make it from a module with these globals."""
    namespace = {"__name__": "example", **constants}
    exec(f"def example(argument):\n    return {expression}", namespace)
    return kernel(namespace["example"])


def call(function, argument=0):
    """The result, and whether the kernel came from the cache."""
    return function(argument), bool(function.stats.cache_hits)


def module(**attributes):
    made = ModuleType("mathematics")
    vars(made).update(attributes)
    return made


def pair(fields):
    return NamedTuple("Pair", [(name, int) for name in fields])


FIELDS = {1: ["left", "right"], 2: ["right", "left"]}
EDITS = {
    "a constant": lambda value: define("SIZE", SIZE=value),
    "a constant of another module": lambda value: define("other.SIZE", other=module(SIZE=value)),
    "a module in a package": lambda value: define("top.inner.SIZE", top=module(inner=module(SIZE=value))),
    "a kernel that is called": lambda value: define("inner(0)", inner=define("SIZE", SIZE=value)),
    "the middle of an array in a tuple": lambda value: define("ALL[0][1000]", ALL=(np.pad([value], 1000),)),
    "a member of an enumeration": lambda value: define("Kind.A.value", Kind=IntEnum("Kind", {"A": value})),
    "a type": lambda value: define("1 + (real(1e-60) > 0)", real={1: numba.float32, 2: numba.float64}[value]),
    "the fields of a named tuple": lambda value: define("Pair(1, 2).left", Pair=pair(FIELDS[value])),
}


@pytest.mark.parametrize("make", EDITS.values(), ids=EDITS)
def test_an_edit_to_whatever_a_kernel_names_compiles_it_again(make):
    assert call(make(1)) == (1, False)
    assert call(make(2)) == (2, False)
    assert call(make(1)) == (1, True)


@pytest.mark.parametrize(("expression", "wrap"), [("argument.left", lambda x: x), ("argument[0].left", lambda x: (x,))])
def test_the_fields_of_an_argument_are_part_of_the_key(expression, wrap):
    for expected, fields in FIELDS.items():
        assert call(define(expression), wrap(pair(fields)(1, 2))) == (expected, False)


def test_a_global_that_shares_a_name_with_an_attribute_is_no_part_of_the_key():
    assert call(define("np.log(1.0)", np=np, log=logging.Logger("job", logging.INFO))) == (0, False)
    assert call(define("np.log(1.0)", np=np, log=logging.Logger("job", logging.ERROR))) == (0, True)


def test_a_kernel_may_call_itself():
    @kernel
    def factorial(number):
        return 1 if number < 2 else number * factorial(number - 1)

    assert factorial(5) == 120


@pytest.fixture
def homeless(tmp_path, monkeypatch):
    """No HOME, and a user id that has no entry in the password file."""
    for variable in ("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setattr(pwd, "getpwuid", {}.__getitem__)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    compiled._private_temporary_folder.cache_clear()
    yield
    compiled._private_temporary_folder.cache_clear()


def test_kernels_run_and_are_cached_without_a_home_folder(homeless, tmp_path):
    assert call(define("7")) == (7, False)
    assert call(define("7")) == (7, True)
    assert cache_folder().parent == tmp_path


def test_a_temporary_folder_that_others_can_write_to_is_not_used(homeless):
    call(define("7"))
    cache_folder().chmod(0o777)
    compiled._private_temporary_folder.cache_clear()
    assert call(define("7")) == (7, False)


def test_the_cache_is_shared_by_processes_and_survives_damage_and_a_missing_disk(tmp_path):
    (tmp_path / "inner.py").write_text(HEADER + "@kernel\ndef inner():\n    return 3 in {1, 2, 3}\n")
    (tmp_path / "outer.py").write_text(HEADER + "from inner import inner\n@kernel\ndef outer():\n    return inner()\n")
    command = [sys.executable, "-c", "from outer import outer; print(outer(), len(outer.stats.cache_hits))"]

    def run_together(*environments):
        jobs = [
            subprocess.Popen(command, cwd=tmp_path, env=os.environ | own, stdout=subprocess.PIPE, text=True)
            for own in environments
        ]
        return [job.communicate()[0].split() for job in jobs]

    crowd = run_together({"PYTHONHASHSEED": "1"}, {"PYTHONHASHSEED": "2"}, {"NUMBA_CPU_NAME": "generic"})
    assert [value for value, _ in crowd] == ["True"] * 3
    assert len(list(cache_folder().glob("outer*"))) == 2  # one for each CPU
    assert run_together({"PYTHONHASHSEED": "3"}) == [["True", "1"]]
    for file in cache_folder().glob("*.kernel"):
        file.write_bytes(file.read_bytes()[:-9])
    assert run_together({}, {"NUMBA_CACHE_DIR": "inner.py/unwritable"}) == [["True", "0"]] * 2


def test_compiling_is_announced_once_and_loading_is_not(caplog):
    compiled._announce_compiling.cache_clear()
    call(define("1"))
    call(define("2"))
    assert caplog.text.count("is compiling") == 1
    compiled._announce_compiling.cache_clear()
    assert call(define("1")) == (1, True)
    assert caplog.text.count("is compiling") == 1
