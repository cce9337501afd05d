"""neat-python plug-ins, fitness heuristics and team evolution. Internal."""
