import errno
import json
import os
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evoensemble import load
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


@given(st.integers(0, 200), st.integers(1, 5))
def test_threads_do_each_piece_once(pieces, threads):
    done = []
    share(lambda first, last: done.extend(range(first, last)), pieces, threads)
    assert sorted(done) == list(range(pieces))
