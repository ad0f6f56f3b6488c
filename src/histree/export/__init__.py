"""Show a fitted tree, explain its predictions, and write it for use outside Python."""
