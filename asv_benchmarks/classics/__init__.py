"""The classic families beside their peers: `speed()` and `quality()` in each module."""
