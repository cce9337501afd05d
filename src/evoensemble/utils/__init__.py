"""What every other package needs: errors, the resolver, threads, random streams and compiled kernels."""
