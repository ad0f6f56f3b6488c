"""Benchmarks: an asv suite that tracks histree over time, and a race against its peers."""
