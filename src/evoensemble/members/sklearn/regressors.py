"""The baselines and the sets of regressors, by the names that the task gives them."""

from evoensemble.members.sklearn import agents, baselines

mean = baselines.mean_regressor
ridge = baselines.ridge_regressor
random_forest = baselines.random_forest_regressor
gradient_boosting = baselines.gradient_boosting_regressor
heterogeneous = agents.heterogeneous_regressors
random_trees = agents.random_regression_trees
partitioned_trees = agents.partitioned_regression_trees
