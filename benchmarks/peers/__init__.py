"""The preset `accurate` beside CatBoost and AutoGluon. docs/results.md has the commands."""
