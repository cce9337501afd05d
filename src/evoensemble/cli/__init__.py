"""The `evoensemble` command."""
