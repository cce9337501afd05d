"""NEAT, on neat-python's loop."""
