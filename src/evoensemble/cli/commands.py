"""The list of commands."""

from typing import Annotated

from typer import Exit, Option, Typer

from evoensemble.cli.estimate import estimate
from evoensemble.cli.evaluate import evaluate
from evoensemble.cli.explain import explain
from evoensemble.cli.export import export
from evoensemble.cli.fit import fit
from evoensemble.cli.init import init
from evoensemble.cli.inspect import inspect
from evoensemble.cli.play import play
from evoensemble.cli.predict import predict
from evoensemble.cli.train import train

COMMANDS = (fit, predict, inspect, evaluate, explain, export, train, play, init, estimate)
"""In the order of `--help`."""

app = Typer(
    help="Evolve ensembles of models for a table, or a policy for a reinforcement learning task. `init` sets up "
    "studies that compare methods.",
    epilog="Exit codes: 0 for success, 1 for bad input, 2 for a mistake in the command itself, and 130 for Ctrl-C.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in COMMANDS:
    app.command()(command)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"evoensemble {version('evoensemble')}")
        raise Exit


Version = Annotated[bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")]


@app.callback()
def _program(version: Version = False) -> None:
    """Declares the options that come before any command."""
