"""The progress bar, with and without a terminal."""

import io
import re
import subprocess
import sys

import pytest

from evoensemble.reporting import progress
from tests.workflow.lab import wait_for


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_a_long_step_is_not_silent_in_a_pipe(monkeypatch):
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0.01)
    monkeypatch.setattr(sys, "stderr", pipe := io.StringIO())
    with progress.show_stages("Reading") as stages:
        stages.begin("Fitting")(1, 4)
        wait_for(lambda: "] Fitting: 25%\n" in pipe.getvalue(), seconds=20)
        stages(4, 4)
        wait_for(lambda: "] Fitting: finishing\n" in pipe.getvalue(), seconds=20)
    assert "\x1b" not in pipe.getvalue()


def test_a_terminal_gets_a_bar_and_keeps_its_cursor(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    bar = progress.ProgressBar(lambda: progress.Snapshot(0.5, "[bold] half"))
    bar.say("[red] news")
    while_running = terminal.getvalue()
    bar.close()
    assert "[bold] half" in while_running and "[red] news\n" in while_running
    assert while_running.rindex("\x1b[?25h") > while_running.rindex("\x1b[?25l")  # shown after it was hidden
    assert sys.stderr is terminal


@pytest.mark.parametrize(("is_silent", "expected"), [(True, ""), (False, r"\[[\d:]+\] Evolving: 100%\n")])
def test_a_verbose_fit_leaves_a_line_however_short_it_is(capsys, is_silent, expected):
    with progress.show_stages("Evolving", is_silent=is_silent, says_done=True) as stages:
        stages(1, 1)
    assert re.fullmatch(expected, capsys.readouterr().err)


@pytest.mark.parametrize("module", ["evoensemble.cli.commands", "snakemake_logger_plugin_evoensemble.display"])
def test_the_help_and_the_logger_start_without_numpy(module):
    program = f"import sys, {module}; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
