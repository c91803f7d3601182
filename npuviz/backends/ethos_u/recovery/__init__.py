"""From the instructions of a compiled file back to layers, buffers and steps.

A stream has no names and no graph. All is worked out from each operation's settings and addresses.
"""
