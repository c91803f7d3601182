"""Files that show what the simulated hardware was told, and what its memories held."""

import os
from collections.abc import Mapping
from pathlib import Path

from npuviz.compiler.ir import Array
from npuviz.compiler.program.commands import Program
from npuviz.errors import NpuvizError
from npuviz.frozen import frozen


@frozen
class Debug:
    folder: str | os.PathLike[str] | None = None
    dump_memory: bool = False
    dump_initial_sram: bool = False

    def __post_init__(self) -> None:
        if self.folder is None and (self.dump_memory or self.dump_initial_sram):
            raise NpuvizError("Memory dumps need a folder to go to: pass debug_dir.")

    def before_run(self, program: Program, arrays: Mapping[str, Array]) -> None:
        if self.folder is not None:
            self._write("commands.txt", f"{program}\n".encode())
        if self.dump_initial_sram:
            self._write("sram_initial.bin", arrays["sram"].tobytes())

    def after_step(self, step: int, arrays: Mapping[str, Array], is_last: bool) -> None:
        """The other memories are large and change little, so they are dumped only at the end."""
        for name, array in arrays.items():
            if self.dump_memory and len(array) and (name == "sram" or is_last):
                self._write(f"{name}_after_step_{step:04}.bin", array.tobytes())

    def _write(self, name: str, data: bytes) -> None:
        assert self.folder is not None
        folder = Path(self.folder).expanduser()
        try:
            folder.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
        except OSError as error:
            raise NpuvizError(
                f"Cannot write to the debug folder {str(folder)!r}: {error.strerror}."
            ) from None
