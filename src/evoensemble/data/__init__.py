"""Tables in, built-in data sets, splits and preprocessing. Internal."""
