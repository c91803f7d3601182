"""The error for a stream that cannot be read or run."""

from npuviz.errors import NpuvizError


class StreamError(NpuvizError):
    """`offset` is in bytes from the start of the command stream."""

    def __init__(self, offset: int, problem: str) -> None:
        super().__init__(offset, problem)
        self.offset, self.problem = offset, problem

    def __str__(self) -> str:
        return f"At offset {self.offset:#x} of the Ethos-U command stream: {self.problem.rstrip('.')}."
