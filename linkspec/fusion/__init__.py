"""Networks, their join, bounds and imputation. Arrays in, arrays out."""
