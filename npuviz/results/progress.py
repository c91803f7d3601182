"""A progress bar that appears only once the work has taken a while."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from npuviz.compiler.simulator.session import Progress

_QUIET_SECONDS = 3.0


@contextmanager
def progress_reporter(wanted: bool | Progress, title: str) -> Iterator[Progress]:
    """The user's own callback, the bar, or nothing."""
    if callable(wanted):
        yield wanted
        return
    appears_at = time.monotonic() + _QUIET_SECONDS
    with ExitStack() as stack:
        show: Progress | None = None

        def report(done: int, total: int) -> None:
            nonlocal show
            if wanted and time.monotonic() >= appears_at:
                show = show or stack.enter_context(_bar(title))
                show(done, total)

        yield report


@contextmanager
def _bar(title: str) -> Iterator[Progress]:
    from rich import console, progress

    with progress.Progress(console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task(title)
        yield lambda done, total: bar.update(task, completed=done, total=total)
