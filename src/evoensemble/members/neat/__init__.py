"""NEAT genomes, their operators and the compiled forward and backward passes. Internal."""
