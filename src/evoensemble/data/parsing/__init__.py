"""Reading cells as numbers, dates, categories and labels."""
