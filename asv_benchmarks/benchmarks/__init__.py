"""The asv suite. asv imports this folder on its own, so imports within it are relative."""
