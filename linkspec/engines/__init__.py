"""Run steps and return arrays. Knows no statistics."""
