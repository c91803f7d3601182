import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from npuviz.analysis.subprocesses import ToolError, Workspace

# Like a shell script around a compiler: the work is done by a child, which holds the same pipes.
WRAPPER = "sleep 60 & echo $! > child.tmp; mv child.tmp child; wait"


def eventually(condition):
    deadline = time.monotonic() + 30
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def has_ended(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return state.strip()[:1] in ("", "Z")


def test_a_tool_runs_in_its_folder_which_then_goes():
    with Workspace("Tool") as workspace:
        (workspace.folder / "given").write_text("a")
        assert workspace.run(["sh", "-c", 'cat given; echo "$WORD"'], 30, {"WORD": "b"}) == "ab\n"
    assert not workspace.folder.exists()


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("echo 'Error: no such mode'; echo 'Warning: old' >&2; exit 3", "exit code 3: Error: no such mode"),
        ("kill -SEGV $$", "crashed .Segmentation fault"),
    ],
)
def test_a_failure_is_one_line_with_its_cause(script, message):
    with Workspace("Tool") as workspace, pytest.raises(ToolError, match=message):
        workspace.run(["sh", "-c", script], 30)


def test_cancelling_stops_the_tools_children_too():
    cancelled = threading.Event()
    with Workspace("Tool", cancelled) as workspace:
        child = workspace.folder / "child"
        threading.Thread(target=lambda: (eventually(child.exists), cancelled.set())).start()
        with pytest.raises(ToolError, match="was stopped"):
            workspace.run(["sh", "-c", WRAPPER], 30)
        eventually(lambda: has_ended(int(child.read_text())))


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_nothing_is_left_when_our_process_is_ended(tmp_path, ending):
    code = (
        "from npuviz.analysis.subprocesses import Workspace\n"
        f"with Workspace('Tool') as workspace: workspace.run(['sh', '-c', {WRAPPER!r}], 60)"
    )
    with subprocess.Popen([sys.executable, "-c", code], env={**os.environ, "TMPDIR": str(tmp_path)}) as ours:
        child = int(eventually(lambda: next(Path(tmp_path).glob("*/child"), None)).read_text())
        ours.send_signal(ending)
    eventually(lambda: has_ended(child) and not list(tmp_path.iterdir()))
