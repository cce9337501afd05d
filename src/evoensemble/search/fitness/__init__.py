"""The built-in fitness heuristics, one module each."""
