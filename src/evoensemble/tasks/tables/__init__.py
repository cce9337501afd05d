"""Classification and regression. `kinds` is for planning, and `training` is all that an evolution runs."""
