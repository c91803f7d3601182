"""What an NPU really runs: its binary formats, read, written and emulated."""
