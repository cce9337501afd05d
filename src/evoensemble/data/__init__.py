"""From a user's table to the rows that members train on: reading, screening, splitting and preprocessing."""
