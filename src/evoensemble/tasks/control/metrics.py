"""The one metric of a control task."""

from evoensemble.core.metrics import Metric

reward = Metric("control", "reward", None, decimals=1)
