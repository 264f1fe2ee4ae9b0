"""sdcz against its peers: `python -m benchmarks --help`. docs/performance.md has the method."""
