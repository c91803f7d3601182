"""Models as C and C++ arrays, which is how firmware holds them."""
