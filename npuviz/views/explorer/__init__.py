"""Results as the plain data that the explorer's modules draw."""
