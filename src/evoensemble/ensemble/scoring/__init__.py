"""What a study reports of an ensemble: its test score, that score's sampling error, and its members' diversity."""
