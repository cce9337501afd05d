"""Each figure is drawn from a frame, which is saved beside it."""
