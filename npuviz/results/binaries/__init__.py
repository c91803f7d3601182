"""Results for files that are already compiled for an Ethos-U: what their command streams hold and do."""
