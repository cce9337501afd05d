"""Finding what in a table would mislead a fit or flatter its scores. `Dataset` acts on what is found."""
