"""The `evoensemble` program, with one module for each command.

All of them are imported to list their options. So each imports NumPy, pandas and the rest of the library only inside
its functions, which keeps `--help` and the start of every other command quick.
"""
