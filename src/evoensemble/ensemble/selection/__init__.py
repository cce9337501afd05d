"""Selecting an ensemble: what an algorithm is given and returns (`base`, `table`), and running it (`run`)."""
