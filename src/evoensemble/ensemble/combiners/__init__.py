"""Combiners turn the members' outputs into one prediction. `vote.Combiner` is the plain vote, and the others' base."""
