"""The CPU backend: one module for each family of primitives."""
