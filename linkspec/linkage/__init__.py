"""Model, rule, blocking, assignment and clusters. Arrays in, arrays out."""
