"""Models that earlier releases wrote, which every later one must open, and how they were made."""
