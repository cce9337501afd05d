"""Evolve neural networks that work well together, and combine any models."""
