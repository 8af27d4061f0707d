"""Arc features, the learned policy and its training."""
