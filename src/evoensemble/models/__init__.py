"""Finished ensembles, as users keep them. Internal, but for what `load` returns."""
