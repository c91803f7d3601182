"""The public models and vendors' answers that tests compare with. `NPUVIZ_SHARED` names their folder."""

import os
from pathlib import Path

import pytest

SHARED = Path(os.environ.get("NPUVIZ_SHARED", Path(__file__).resolve().parents[2] / "shared")).resolve()
_MISSING = f"no shared models in {SHARED}; set NPUVIZ_SHARED to their folder"


def shared_path(relative):
    """A file in the shared folder. Without the folder, the calling test skips."""
    if not (SHARED / "models").is_dir():
        pytest.skip(_MISSING)
    return SHARED / relative


def shared_model(name):
    return shared_path(f"models/{name}" if "." in name else f"models/{name}.tflite")


def shared_files(pattern):
    """Parameters for one test per matching file, or for one skipped test without the folder."""
    found = [pytest.param(path, id=path.stem) for path in sorted(SHARED.glob(pattern))]
    return found or [pytest.param(None, marks=pytest.mark.skip(reason=_MISSING))]
