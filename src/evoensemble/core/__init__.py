"""The seams as protocols and records, the tables of their kinds, errors and plug-ins. Internal."""
