"""Building graphs in code, and inferring their tensors."""
