"""A tree as a picture: by Matplotlib, by Graphviz or in a notebook."""
