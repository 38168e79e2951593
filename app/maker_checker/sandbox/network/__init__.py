"""The one way out of a container: a proxy that lets an install reach the package registries."""
