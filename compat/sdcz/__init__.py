"""Legacy cuSPARSE names on our own CPU and CUDA kernels."""
