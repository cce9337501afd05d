"""From a pool of members to one ensemble. In the order in which they are used:

- `pool`: the members that a search leaves behind.
- `selection/`: the `Selection` that an ensembling algorithm is given, the `Choice` that it returns, and the code that
  runs it to get a `SelectedEnsemble`.
- `algorithms/`: one module for each algorithm.
- `combiners/`: what turns the members' outputs into one prediction, such as a weighted vote.
- `refit`: dropping the unused members and training the rest on all rows, which gives a `FinalEnsemble`.
- `intervals/`: conformal prediction intervals for a numeric target, and prediction sets for classes.
- `scoring/`: test scores and diversity, which are reported and choose nothing.
"""
