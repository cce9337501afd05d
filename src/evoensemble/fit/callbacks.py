"""How a caller follows and limits a fit."""

import math
from dataclasses import dataclass

from evoensemble.search.base import Progress
from evoensemble.search.checkpoints import Checkpoint


@dataclass(frozen=True, kw_only=True)
class Callbacks:
    """None of them is needed, and only a deadline can change the result."""

    progress: Progress | None = None
    """Called after each generation."""
    checkpoint: Checkpoint | None = None
    """Where evolution saves its state, and resumes from."""
    deadline: float = math.inf
    """On the monotonic clock. After it, evolution starts no new work and members are not refitted."""
    scoring_deadline: float = math.inf
    """The same for the work that scores a finished model: any second fit, and the baselines."""
