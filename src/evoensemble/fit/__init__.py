"""The four steps of a fit: prepare, evolve, select and finalize."""
