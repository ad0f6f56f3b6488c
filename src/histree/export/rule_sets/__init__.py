"""A rule set as text, records, pictures and explanations."""
