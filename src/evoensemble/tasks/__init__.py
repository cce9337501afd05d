"""The kinds of task. Nothing outside this package asks which kind it has. Internal."""
