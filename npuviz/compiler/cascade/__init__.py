"""The planner: cascades, their frontier and their addresses."""
