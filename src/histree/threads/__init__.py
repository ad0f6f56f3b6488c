"""Share work among threads."""
