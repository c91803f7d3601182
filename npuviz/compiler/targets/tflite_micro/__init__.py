"""TFLite Micro, the interpreter on a microcontroller: its kernels, and what it keeps in the arena."""
