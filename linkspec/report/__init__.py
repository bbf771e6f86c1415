"""Results to terminal and page."""
