"""Evolution of layered networks that learn by backpropagation. Internal."""
