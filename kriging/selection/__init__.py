"""The automatic choice of the kernel, the trend and the transform."""
