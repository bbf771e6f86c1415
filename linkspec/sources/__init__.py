"""Files and data frames to tables of tidy text."""
