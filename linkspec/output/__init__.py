"""The output folder, and the files that go in it."""
