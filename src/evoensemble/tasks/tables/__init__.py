"""What the kinds of task on a table share."""
