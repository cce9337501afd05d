"""Losses and scores, for one ensemble or a batch of them."""
