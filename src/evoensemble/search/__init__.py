"""The searches that evolve members, and the heuristics that give them fitness. Internal."""
