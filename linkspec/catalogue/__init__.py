"""Field types, comparators and functions, each defined once."""
