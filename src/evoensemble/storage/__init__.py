"""The container of stored files, their formats and migrations, and the layout of the results folder. Internal."""
