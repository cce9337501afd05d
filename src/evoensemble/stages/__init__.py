"""One function per workflow rule: files in, files out. Internal."""
