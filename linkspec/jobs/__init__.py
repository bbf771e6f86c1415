"""The functions that call the stages in order."""
