"""An ensemble that grows while NEAT evolves its next member."""
