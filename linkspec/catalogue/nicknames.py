"""English short forms of given names. They are data, not SQL, so that no step spells out a name."""

from pathlib import Path

# Lower case, with columns `short_form` and `full_name`. A short form has one row, for its likeliest name.
NICKNAMES = Path(__file__).with_suffix(".csv")
