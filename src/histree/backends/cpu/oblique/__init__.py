"""Find splits by weighted sums of features, on the CPU."""
