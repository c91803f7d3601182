"""TFLite flatbuffers, read into graphs and written back."""
