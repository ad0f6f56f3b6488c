"""Pick the device for a fit or a prediction, and run it there."""
