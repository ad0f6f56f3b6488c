"""Find the best threshold of numeric features."""
