"""The trainer, which grows tree after tree on one binned table."""
