"""A model as an aligned array, in a file that compiles as C and as C++."""

import re
import textwrap
from collections.abc import Sequence
from pathlib import PurePath
from typing import NamedTuple

import numpy as np

from npuviz.compiler.ir import Array

_ALIGNMENT = 16
_BYTES_PER_LINE = 16
_COMMENT_WIDTH = 96


class SelfTest(NamedTuple):
    """One run from the model's first state."""

    inputs: Sequence[Array]
    outputs: Sequence[Array]


class Firmware(NamedTuple):
    """What the file tells the firmware's author, besides the model."""

    arena_bytes: int | None = None
    resolver_entries: Sequence[str] = ()
    caveats: Sequence[str] = ()
    self_test: SelfTest | None = None


def c_source(model: bytes, path: PurePath, firmware: Firmware) -> str:
    """Names come from the path's stem. A header defines all as static; a source file exports it."""
    name = re.sub(r"\W", "_", path.stem, flags=re.ASCII).strip("_")
    name = name if name[:1].isalpha() else f"model_{name}".rstrip("_")
    macro, is_header = name.upper(), path.suffix.lower().startswith(".h")
    storage = "static " if is_header else f"{macro}_EXPORT "
    parts = [
        _comment(["Written by npuviz.", *firmware.caveats]),
        "#include <stddef.h>\n#include <stdint.h>",
        _comment([f"Define {macro}_ATTRIBUTES to place the model, in a linker section for example."])
        + f"\n#ifndef {macro}_ATTRIBUTES\n#define {macro}_ATTRIBUTES\n#endif",
        f"#ifdef __cplusplus\n#define {macro}_ALIGNED alignas({_ALIGNMENT})\n"
        + ("" if is_header else f'#define {macro}_EXPORT extern "C"\n')
        + f"#else\n#define {macro}_ALIGNED _Alignas({_ALIGNMENT})\n"
        + ("" if is_header else f"#define {macro}_EXPORT\n")
        + "#endif",
        *_arena(name, storage, firmware.arena_bytes),
        *_resolver(macro, firmware.resolver_entries),
        f"{storage}const size_t {name}_data_len = {len(model)};",
        _model(name, is_header, model),
        *_self_test(name, "static inline " if is_header else storage, firmware.self_test),
    ]
    if is_header:
        parts = [parts[0], f"#ifndef {macro}_H_\n#define {macro}_H_", *parts[1:], "#endif"]
    return "\n\n".join(parts) + "\n"


def _model(name: str, is_header: bool, model: bytes) -> str:
    macro = name.upper()
    array = f"const uint8_t {name}_data[{len(model)}]"
    if is_header:
        return f"{macro}_ALIGNED static {array} {macro}_ATTRIBUTES = {_initialiser(model)};"
    return (
        f'#ifdef __cplusplus\nextern "C" {{\n{macro}_ALIGNED extern {array};\n}}\n#endif\n'
        f"{macro}_ALIGNED {array} {macro}_ATTRIBUTES = {_initialiser(model)};"
    )


def _arena(name: str, storage: str, arena_bytes: int | None) -> list[str]:
    if arena_bytes is None:
        return []
    about = f"The arena must be aligned to {_ALIGNMENT} bytes. The comment at the top says what this counts."
    macro = f"{name.upper()}_ARENA_BYTES"
    return [
        f"{_comment([about])}\n#define {macro} {arena_bytes}\n"
        f"{storage}const size_t {name}_arena_bytes = {macro};"
    ]


def _resolver(macro: str, entries: Sequence[str]) -> list[str]:
    if not entries:
        return []
    calls = [entry for entry in entries if not entry.startswith("//")]
    own = [entry for entry in calls if "/*" not in entry]
    about = [f"Adds the kernels to a MicroMutableOpResolver<{macro}_OPERATOR_COUNT>."]
    about += [f"Add yourself: {entry.removeprefix('// ')}" for entry in entries if entry not in own]
    body = "".join(f"    (resolver).{call}; \\\n" for call in own)
    return [
        f"{_comment(about)}\n#define {macro}_OPERATOR_COUNT {len(calls)}\n"
        f"#define {macro}_ADD_OPERATORS(resolver) \\\n  do {{ \\\n{body}  }} while (0)"
    ]


def _self_test(name: str, storage: str, test: SelfTest | None) -> list[str]:
    if test is None:
        return []
    about = (
        f"A self-test for the first run after start-up. Call {name}_fill_input for each input, run the "
        f"model, then call {name}_check_output for each output. Both return 0 if all is well, and -1 for "
        f"a wrong index or size. Otherwise {name}_check_output returns the number of wrong bytes."
    )
    return [
        _comment([about]),
        _test_function(
            f"{storage}long {name}_fill_input(size_t index, void *tensor, size_t size)",
            test.inputs,
            "  for (at = 0; at < size; ++at) ((uint8_t *)tensor)[at] = values[index][at];\n  return 0;",
        ),
        _test_function(
            f"{storage}long {name}_check_output(size_t index, const void *tensor, size_t size)",
            test.outputs,
            "  long wrong = 0;\n"
            "  for (at = 0; at < size; ++at) wrong += ((const uint8_t *)tensor)[at] != values[index][at];\n"
            "  return wrong;",
        ),
    ]


def _test_function(signature: str, arrays: Sequence[Array], body: str) -> str:
    if not arrays:
        return f"{signature} {{\n  (void)index, (void)tensor, (void)size;\n  return -1;\n}}"
    contents = [np.ascontiguousarray(array).tobytes() for array in arrays]
    names = [f"tensor_{index}" for index in range(len(contents))]
    definitions = "".join(
        f"  static const uint8_t {name}[] = {_initialiser(data or bytes(1), '  ')};\n"
        for name, data in zip(names, contents, strict=True)
    )
    return (
        f"{signature} {{\n{definitions}"
        f"  static const uint8_t *const values[] = {{{', '.join(names)}}};\n"
        f"  static const size_t sizes[] = {{{', '.join(str(len(data)) for data in contents)}}};\n"
        f"  size_t at;\n  if (index >= {len(contents)} || size != sizes[index]) return -1;\n{body}\n}}"
    )


def _initialiser(data: bytes, indent: str = "") -> str:
    lines = (data[at : at + _BYTES_PER_LINE].hex(" ") for at in range(0, len(data), _BYTES_PER_LINE))
    return "{\n" + "".join(f"{indent}  0x{line.replace(' ', ', 0x')},\n" for line in lines) + indent + "}"


def _comment(paragraphs: Sequence[str]) -> str:
    """Names from a model may be in the text, so nothing in it may end the comment or join two lines."""
    lines = []
    for paragraph in paragraphs:
        text = re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", re.sub(r"[^ -\[\]-~]", "?", paragraph))
        lines += textwrap.wrap(text, _COMMENT_WIDTH)
    return "/* " + "\n * ".join(lines) + " */"
