"""From checked settings to jobs: planning, digests, the warm start, and running one job. Internal."""
