"""What a configuration may say, and the jobs that it asks for. Internal."""
