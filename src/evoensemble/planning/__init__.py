"""From checked settings to the jobs of a run: what each depends on, and what it needs. Internal."""
