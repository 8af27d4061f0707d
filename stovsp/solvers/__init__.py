"""The min-cost flow oracle, baselines, polishing and column generation."""
