"""The arithmetic that kernels share, rounded as LiteRT's reference kernels round it."""
