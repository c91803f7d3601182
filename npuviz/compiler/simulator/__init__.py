"""The command stream and the simulated hardware that runs it."""
