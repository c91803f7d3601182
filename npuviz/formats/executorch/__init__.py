"""ExecuTorch programs (.pte), read without PyTorch."""
