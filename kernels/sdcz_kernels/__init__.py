"""The primitives behind sdcz and their CPU and CUDA backends. Private: import `sdcz` instead."""
