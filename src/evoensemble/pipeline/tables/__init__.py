"""What each rule does for a table."""
