"""Members of several families in one pool: boosted trees, networks, kernels, forests and linear models."""
