"""What users read: one table type, one HTML writer, one style and one progress bar."""
