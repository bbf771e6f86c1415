"""A `Spec` to named SQL steps. Runs nothing."""
