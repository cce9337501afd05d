"""scikit-learn estimators as members of a pool (EVEN's agents) and as baselines. Internal."""
