"""The kernel cache, threads, random streams and fast maths. Internal."""
