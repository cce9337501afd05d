"""NEAT, on neat-python's loop.

`search` is the search itself. `population` holds its speciation and reproduction, and `breeder` its operators, which
other searches use too. The genomes and their kernels are in `members.neat`.
"""
