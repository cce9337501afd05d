"""The sets of classifiers, by the names that the task gives them."""

from evoensemble.members.sklearn import agents

heterogeneous = agents.heterogeneous_classifiers
random_trees = agents.random_classification_trees
partitioned_trees = agents.partitioned_classification_trees
partitioned_oner = agents.partitioned_oner
