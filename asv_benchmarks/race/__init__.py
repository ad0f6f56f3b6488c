"""Time histree beside the fastest peers."""
