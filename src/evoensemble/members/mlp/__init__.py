"""Layered networks (multilayer perceptrons), whose design is evolved and whose weights are trained. Internal.

A `genome` is the hyperparameters, a `network` adds the weights, and `backprop` trains them with the compiled loops of
`kernels`. `members` and `folded` hold the classes that a pool stores.
"""
