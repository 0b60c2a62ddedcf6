"""Data containers, array utilities, limits and exceptions, which every other package may import."""
