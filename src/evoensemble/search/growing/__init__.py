"""A team that grows while NEAT evolves its next member."""
