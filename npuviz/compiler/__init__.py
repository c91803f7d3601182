"""The compiler. It knows no file format and draws nothing."""
