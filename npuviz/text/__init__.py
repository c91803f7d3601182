"""Units, labels, tables and progress bars: the text that every layer shares."""
