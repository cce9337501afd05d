import errno
import json
import os
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evoensemble import load
from evoensemble.pipeline import digests as code
from evoensemble.storage.container import Format
from evoensemble.storage.formats import MODEL
from evoensemble.utils import files
from evoensemble.utils.errors import UserError
from evoensemble.utils.parallel import share


def test_a_full_disk_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    files.write_json(tmp_path / "result.json", [1])
    monkeypatch.setattr(os, "fsync", full)
    for write in (files.write_json, Format("pool", 1).save):
        with pytest.raises(OSError):
            write(tmp_path / "result.json", {"new": np.arange(3)})
    assert {path.name: json.loads(path.read_text()) for path in tmp_path.iterdir()} == {"result.json": [1]}


def test_a_damaged_foreign_or_newer_model_gets_a_message(tmp_path, samples):
    path, whole = tmp_path / "model.npz", (samples / "v1" / "neat.npz").read_bytes()
    content = Format("model", 1).load(samples / "v1" / "neat.npz")
    makers = {
        "Upgrade evoensemble": lambda: Format("model", MODEL.version + 1).save(path, content),
        "holds the format `pool`": lambda: Format("pool", 1).save(path, content),
        "do not fit together": lambda: Format("model", 1).save(path, content | {"classes": ["one"]}),
        "is damaged": lambda: path.write_bytes(whole[: len(whole) // 2]),
        "is not an evoensemble model": lambda: np.savez(path, **{"header.json": np.array([print], object)}),
    }
    for said, make in makers.items():
        make()
        with pytest.raises(UserError, match=said):
            load(path)
    with zipfile.ZipFile(samples / "v1" / "neat.npz") as archive:
        assert not any(b"'|O'" in archive.read(name)[:128] for name in archive.namelist())


def test_a_code_digest_follows_imports_and_ignores_comments(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "idea").mkdir()

    def digest(helper, main="def f():\n    from .helper import N\n    return N\n"):
        for name, text in {"__init__": "", "main": main, "helper": helper}.items():
            (tmp_path / "idea" / f"{name}.py").write_text(text)
        for function in (code.locate, code._parse, code._file_to_follow, code._reached):
            function.cache_clear()
        return code.code_digest(["idea.main"])

    assert digest("N = 1") == digest('"""Why."""\n\nN = (1)  # because\n') != digest("N = 2")


def test_the_kernel_cache_survives_a_crowd_damage_edits_and_a_missing_disk(tmp_path):
    package = tmp_path / "evoensemble"
    for name in ("utils/compiled.py", "utils/files.py"):
        (package / name).parent.mkdir(parents=True, exist_ok=True)
        (package / "__init__.py").touch()
        (package / name).write_text((code.SOURCE / "evoensemble" / name).read_text())
    header = "from evoensemble.utils.compiled import kernel\n"
    (package / "outer.py").write_text(
        header + "from evoensemble.inner import inner\n@kernel\ndef outer():\n    return inner()\n"
    )

    def results(value, cache="cache", crowd=({},)):
        (package / "inner.py").write_text(header + f"@kernel\ndef inner():\n    return {value}\n")
        command = [
            sys.executable,
            "-B",
            "-c",
            "from evoensemble.outer import outer; print(outer(), sum(outer.stats.cache_hits.values()))",
        ]
        jobs = [
            subprocess.Popen(
                command,
                cwd=tmp_path,
                env=os.environ | {"NUMBA_CACHE_DIR": cache} | own,
                stdout=subprocess.PIPE,
                text=True,
            )
            for own in crowd
        ]
        return [job.communicate()[0].split() for job in jobs]

    assert [value for value, _ in results(1, crowd=[{}, {}, {"NUMBA_CPU_NAME": "generic"}])] == ["1"] * 3
    assert len(list((tmp_path / "cache").rglob("*outer*"))) == 2  # one for each CPU
    assert results(1) == [["1", "1"]]
    assert results(2) == [["2", "0"]]  # Numba's own cache would serve 1
    for file in (tmp_path / "cache").rglob("*.kernel"):
        file.write_bytes(file.read_bytes()[:-9])
    assert results(2) == results(2, cache="evoensemble/inner.py/unwritable") == [["2", "0"]]


@given(st.integers(0, 200), st.integers(1, 5))
def test_threads_do_each_piece_once(pieces, threads):
    done = []
    share(lambda first, last: done.extend(range(first, last)), pieces, threads)
    assert sorted(done) == list(range(pieces))
