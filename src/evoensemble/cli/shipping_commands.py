"""The commands that take a model out of this package."""

from typer import Typer

app = Typer()
