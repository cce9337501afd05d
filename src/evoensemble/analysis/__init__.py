"""Statistics, tables and figures. Internal."""
