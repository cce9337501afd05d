"""The search over members of mixed families."""
