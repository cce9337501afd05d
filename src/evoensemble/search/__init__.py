"""The searches that evolve members, and the heuristics that give them fitness.

Start with `protocol`, which says what a search is, and `loop`, which runs one. In each generation the loop asks the
search for members, has the task's `evaluator` score them, gives a heuristic from `fitness/` the `generation`, and tells
the search what the heuristic returns. `user_search` runs a user's own class. The built-in searches are `neat/`, `mlp`,
`mixed/`, `growing/`, `cma/`, `map_elites` and `team_evolution`.
"""
