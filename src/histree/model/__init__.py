"""The fitted model, and prediction by it."""
