"""An evolution strategy over the weights of small layered policies."""
