"""What every package needs: errors, safe files, seeds, compiled kernels and plug-ins. Internal."""
