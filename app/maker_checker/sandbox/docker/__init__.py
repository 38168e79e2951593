"""The back end for any toolchain, and for macOS: commands see an image's programs."""
