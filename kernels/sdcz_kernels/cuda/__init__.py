"""The CUDA backend: a launcher module for each family of primitives, over the kernels in src/."""
