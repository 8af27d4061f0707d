"""The SimPy simulator, the compiled recursion that equals it, and metrics."""
