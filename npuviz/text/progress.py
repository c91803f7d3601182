"""How long work reports its progress."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from npuviz.text.escaping import for_terminal

Progress = Callable[[int, int, str], None]
"""Called with the steps done, the steps known so far and what is being done. If it raises, the work stops."""
Counted = Callable[[int, int], None]
"""Called with the steps done and their total."""

_QUIET_SECONDS = 3.0


@contextmanager
def reporting(wanted: Progress | bool | None, quiet_seconds: float = 0) -> Iterator[Progress]:
    """The caller's own function, a bar on stderr for True, or silence."""
    if callable(wanted):
        yield wanted
        return
    appears_at = time.monotonic() + quiet_seconds
    with ExitStack() as stack:
        show: Progress | None = None

        def report(done: int, total: int, text: str) -> None:
            nonlocal show
            if wanted and time.monotonic() >= appears_at:
                show = show or stack.enter_context(_bar())
                show(done, total, text)

        yield report


@contextmanager
def counting(wanted: Counted | bool, title: str) -> Iterator[Counted]:
    """For steps that are all alike. Its bar appears only once the work has taken a while."""
    if callable(wanted):
        yield wanted
        return
    with reporting(wanted, _QUIET_SECONDS) as report:
        yield lambda done, total: report(done, total, title)


@contextmanager
def _bar() -> Iterator[Progress]:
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
