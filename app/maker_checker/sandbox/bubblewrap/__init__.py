"""The back end for Linux that needs no daemon: commands see the machine's own programs, and none of its data."""
