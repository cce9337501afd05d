"""A code digest changes with what the code does, and with nothing else."""

import ast

import pytest

from evoensemble.pipeline import digests

MAIN = "def f():\n    from .helper import N\n    return N\n"
VARIED_SYNTAX = """
class Shape(Base, flag=True):
    async def area(self, a, /, b=None, *, c, d=0) -> int:
        return f"{a!r:>{b}.{c}f} {d=} {{}}" "text" f"{a:}", u"\\U0001fae8", {**a, 1: b[1:, ...]}

match shape:
    case None | [1, *rest]:
        pass
"""


@pytest.fixture
def digest(tmp_path, monkeypatch):
    """Gives the digest of a package's module that imports a helper with this source."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "idea").mkdir()

    def of_helper(helper):
        for name, text in {"__init__": "", "main": MAIN, "helper": helper}.items():
            (tmp_path / "idea" / f"{name}.py").write_text(text)
        for function in (digests.locate, digests._parse, digests._file_to_follow, digests._reached):
            function.cache_clear()
        return digests.code_digest(["idea.main"])

    return of_helper


def test_it_follows_imports_and_ignores_comments_docstrings_and_layout(digest):
    assert digest("N = 1") == digest('"""Why."""\n\nN = (1)  # because\n') != digest("N = 2")
    assert digest("N = f'a{b}' 'c'") == digest('N = f"a{ b }c"')


def test_code_that_differs_has_different_digests(digest):
    values = ["0", "0.0", "False", "None", "''", "b''", "[]", "()", "'a'", "a", "a[1:]", "a[:1]", "a[::1]"]
    values += ["f'{a}'", "f'{a!r}'", "f'{a:3}'", "f'{a}3'", "f'3{a}'", "{**a, b: c}", "{b: a, **c}"]
    values += ["lambda a: 0", "lambda *a: 0", "lambda *, a: 0", "lambda *, a=0, b: 0", "lambda *, a, b=0: 0"]
    assert len({digest(f"N = {value}") for value in values}) == len(values)


def test_it_is_the_same_under_every_version_of_python(digest, monkeypatch):
    under_3_11_to_3_13 = "1b13eaee4d362e6aa1e72079"
    assert digest(VARIED_SYNTAX) == under_3_11_to_3_13

    # A later version may add a field, as 3.12 added `type_params`.
    monkeypatch.setattr(ast.ClassDef, "_fields", (*ast.ClassDef._fields, "novelty"))
    monkeypatch.setattr(ast.ClassDef, "novelty", [], raising=False)
    assert digest(VARIED_SYNTAX) == under_3_11_to_3_13
