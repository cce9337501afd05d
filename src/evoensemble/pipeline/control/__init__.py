"""A control task's part of each job."""
