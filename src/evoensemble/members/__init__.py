"""The families of members: NEAT networks, layered networks and agents. Internal."""
