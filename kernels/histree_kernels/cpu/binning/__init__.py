"""Choose bin edges, and turn raw values into one-byte codes."""
