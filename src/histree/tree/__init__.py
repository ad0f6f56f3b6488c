"""The fitted tree, the description of its splits, and ways to trim it."""
