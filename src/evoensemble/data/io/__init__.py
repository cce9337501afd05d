"""Reading files into frames of cells."""
