"""Record linkage and statistical matching from a small spec."""
