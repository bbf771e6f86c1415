"""From a sample of each file to a starting spec: roles, readings, fields, text. Runs no SQL."""
