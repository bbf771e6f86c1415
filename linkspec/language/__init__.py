"""Spec text to a checked, frozen `Spec`, with diagnostics. Knows no SQL."""
