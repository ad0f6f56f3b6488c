"""Turn a model into plain, versioned records and back, and keep those in a file."""
