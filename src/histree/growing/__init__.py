"""The one loop that grows every tree, whatever the device."""
