"""What users hold: models, support, results and runs."""
