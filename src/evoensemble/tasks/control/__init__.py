"""Control tasks: ensembles of networks that act in a Gymnasium environment. Internal.

From the bottom up:

- `settings`: what a study says about the task and its training episodes.
- `environments`: making Gymnasium's environments, and the seeds of their episodes.
- `environment_spec`: how observations become a network's inputs, and its outputs become actions.
- `actors`: ensembles of networks deciding on an action.
- `physics` and `rollouts`: whole episodes in compiled code, for five classic tasks.
- `shaping`: what a step of a training episode is worth.
- `episodes`: playing episodes, with compiled physics or in Gymnasium itself.
- `training` and `selection`: fitness for a search, and scores for choosing and testing an ensemble.
- `kind`: the task as the planner sees it.
"""
