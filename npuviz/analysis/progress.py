"""How long work reports its progress."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from npuviz.results.text import for_terminal

Progress = Callable[[int, int, str], None]
"""Called with the steps done, the steps known so far and what is being done. If it raises, the work stops."""


@contextmanager
def reporting(wanted: Progress | bool | None) -> Iterator[Progress]:
    """The caller's own function, a bar on stderr for True, or silence."""
    if callable(wanted) or not wanted:
        yield wanted if callable(wanted) else lambda done, total, text: None
        return
    from rich import console, progress

    columns = (
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TextColumn("{task.description}", markup=False),
    )
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total, text: bar.update(
            task, completed=done, total=total, description=for_terminal(text)
        )
