"""Networks built in code, with seeded weights."""
