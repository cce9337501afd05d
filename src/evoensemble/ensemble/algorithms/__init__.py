"""One module for each ensembling algorithm: a function from a `Selection` to a `Choice`."""
