"""The pool, voting, metrics, and one module per ensembling algorithm. Internal."""
