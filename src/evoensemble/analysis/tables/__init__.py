"""Each table is built as plain text, and written in four formats."""
