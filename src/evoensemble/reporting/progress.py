"""A progress bar."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress as Bar

from evoensemble.search.base import Progress


@contextmanager
def progress_bar(description: str, shown: bool = True) -> Iterator[Progress]:
    with Bar(console=Console(stderr=True), disable=not shown) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
