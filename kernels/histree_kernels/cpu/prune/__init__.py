"""The passes over a finished tree that pruners need."""
