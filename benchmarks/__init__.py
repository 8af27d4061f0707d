"""Each module remakes some of the tables in docs/benchmarks.md."""
