"""The one metric of a control task."""

from evoensemble.metrics.base import Metric

reward = Metric("control", "reward", None, decimals=1)
