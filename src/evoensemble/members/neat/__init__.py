"""NEAT networks (Stanley and Miikkulainen, 2002), with compiled kernels that work on a whole population. Internal.

Start with `genes`, which says how a genome is stored, and `members`, which holds the class that other packages use.
`breeding` and `distances` work on genes. `wiring` rearranges genes for evaluation, and `forward`, `backward` and
`gains` work on a wiring.
"""
