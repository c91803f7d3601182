"""Models as C arrays: those that other tools write are read, and ours compile and hold the same bytes."""

import shutil
import subprocess
import textwrap

import numpy as np
import pytest

import npuviz as nv
from npuviz.formats.c_arrays.writer import Firmware, SelfTest
from tests.formats.tflite.files import small_file
from tests.shared import shared_path


@pytest.fixture(scope="module")
def contents():
    data = small_file()
    return data + bytes(-len(data) % 8)


def listed(items):
    return "\n".join(textwrap.wrap(", ".join(items), 74))


def hexadecimal(data):
    return listed(f"0x{byte:02x}" for byte in data)


def xxd(data):
    return (
        f"unsigned char m_tflite[] = {{\n{hexadecimal(data)}\n}};\nunsigned int m_tflite_len = {len(data)};\n"
    )


SPELLINGS = {
    "xxd": xxd,
    "from a pipe": lambda data: "\ufeff  " + hexadecimal(data) + "\n",
    "windows": lambda data: "\ufeff" + xxd(data).upper().replace("\n", "\r\n"),
    "decimal": lambda data: f"const uint8_t m[{len(data)}] = {{{listed(map(str, data))},}};",
    "signed": lambda data: f"const int8_t m[] = {{{listed(map(str, np.frombuffer(data, np.int8)))}}};",
    "cast": lambda data: f"char m[] = {{{','.join(f'(char){byte:#x}u' for byte in data)}}};",
    "words": lambda data: f"uint32_t m[] = {{{listed(map(hex, np.frombuffer(data, '<u4')))}}};",
    "std::array": lambda data: f"alignas(16) std::array<uint8_t, {len(data)}> m{{{{{hexadecimal(data)}}}}};",
    "string": lambda data: (
        "const char m[] =\n"
        + "\n".join(
            '"' + "".join(f"\\x{byte:02x}" for byte in data[at : at + 16]) + '"'
            for at in range(0, len(data), 16)
        )
        + ";"
    ),
    "commented": lambda data: (
        '// {1, 2}\nconst char *url = "http://x/*";\nint labels[] = {1, 2, 3};\n'
        + xxd(data).replace(",\n", ", /* 0x00, } */ // it's |{\"..|\n")
    ),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_an_array_gives_the_model_that_it_holds(contents, spelling):
    model = nv.load(SPELLINGS[spelling](contents).encode())
    assert (model.format, model.graph.origin.file.contents) == ("tflite", contents)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[: len(text) // 2].rpartition(",")[0], "m_tflite has no closing brace"),
        (
            lambda text: "\n".join(line for at, line in enumerate(text.split("\n")) if at != 9),
            r"has [\d,]+ of its",
        ),
        (lambda text: text.replace(",\n", ",\n@", 3).replace("@", "", 2), "line 5 has '@0x"),
        (
            lambda text: text + xxd(nv.example("ds_cnn").to_bytes()).replace("m_", "n_"),
            r"2 models \(m_tflite, n_tflite",
        ),
        (lambda text: "int table[] = {1, 2, 3, 4, 5, 6, 7, 8, 9};", "not a TFLite or ONNX model"),
    ],
)
def test_a_faulty_array_is_explained(contents, change, message):
    with pytest.raises(nv.NpuvizError, match=message):
        nv.load(change(xxd(contents)).encode())


def test_text_in_utf_16_is_named(contents):
    with pytest.raises(nv.NpuvizError, match=r"UTF-16.*save it as UTF-8"):
        nv.load(xxd(contents).encode("utf-16"))


def test_a_vendors_array():
    assert nv.load(shared_path("vendors/kws_micronet_vela_u85.cpp")).compiled_for == "ethos-u85-256"


def test_a_program_survives_as_an_array(tmp_path):
    original = shared_path("vendors/add_u85.pte")
    nv.load(original).save(tmp_path / "add.H")
    assert nv.load(tmp_path / "add.H").to_bytes() == original.read_bytes()
    with pytest.raises(nv.NpuvizError, match="would overwrite"):
        nv.load(tmp_path / "add.H").save(tmp_path / "add.H")
    with pytest.raises(nv.NpuvizError, match=r"does not convert to TFLite.*ends in .pte"):
        nv.load(original).save(tmp_path / "add.tflite")


MAIN = """
#include <stdio.h>
#include "%s"
#ifdef __cplusplus
struct Resolver { int count = 0; void AddEthosU() { ++count; } void AddSoftmax() { ++count; } };
#endif
int main(void) {
  int16_t input[2], right[3] = {1, 2, 3}, wrong[3] = {1, 2, 4};
#ifdef __cplusplus
  Resolver resolver;
  MODEL_2_NET_ADD_OPERATORS(resolver);
  if (resolver.count != 2 || MODEL_2_NET_OPERATOR_COUNT != 3) return 1;
#endif
  if ((uintptr_t)model_2_net_data %% 16 || model_2_net_arena_bytes != 4096) return 2;
  if (model_2_net_fill_input(0, input, 4) || input[1] != -300) return 3;
  if (model_2_net_fill_input(1, input, 4) != -1) return 5;
  if (model_2_net_check_output(0, right, 6) || model_2_net_check_output(0, wrong, 6) != 1) return 4;
  fwrite(model_2_net_data, 1, model_2_net_data_len, stdout);
  return 0;
}
"""


@pytest.mark.parametrize(
    ("compiler", "language", "suffix"),
    [("gcc", "c11", "h"), ("gcc", "c11", "c"), ("g++", "c++11", "h"), ("g++", "c++17", "cc")],
)
def test_what_is_saved_compiles_and_reads_back(contents, compiler, language, suffix, tmp_path):
    if not shutil.which(compiler):
        pytest.skip(f"no {compiler}")
    entries = ('AddCustom("a*/b", /* your registration */)', "AddEthosU()", "AddSoftmax()", "// No kernel")
    test = SelfTest([np.array([7, -300], np.int16)], [np.array([1, 2, 3], np.int16)])
    model = nv.Model(nv.load(contents).graph, Firmware(4096, entries, ["Mind */ this /* ??/ \\", "é"], test))
    path, main = tmp_path / f"2-net.{suffix}", tmp_path / ("main.c" if compiler == "gcc" else "main.cc")
    model.save(path)
    main.write_text(MAIN % path.name)
    flags = [f"-std={language}", "-Wall", "-Wextra", "-pedantic", "-Werror"]
    subprocess.run([compiler, *flags, main, "-o", tmp_path / "main"], check=True)
    assert subprocess.run([tmp_path / "main"], capture_output=True, check=True).stdout == model.to_bytes()
    assert nv.load(path).graph.origin.file.contents == model.to_bytes()
