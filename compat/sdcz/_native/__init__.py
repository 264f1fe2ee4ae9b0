"""The way in for callers that have only addresses: C programs and old CuPy code."""
