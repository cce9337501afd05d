"""The kinds of task: classification and regression on a table, and control. Internal."""
