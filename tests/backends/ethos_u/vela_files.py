"""Files that Vela compiled, taken apart by LiteRT's schema and run partition by partition.

Each partition takes its inputs from the reference kernels' run of the original, so no CPU kernel of npuviz
has a part in the comparison.
"""

import csv
import multiprocessing
import os
import sys
from collections import defaultdict
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from npuviz.backends.ethos_u.decode import decode
from npuviz.backends.ethos_u.execute import Emulator
from npuviz.backends.ethos_u.payload import read_payload
from npuviz.compiler.targets.ethos_u.operation import AddressRange
from tests.formats.tflite.files import packed, unpacked

_DTYPES = {code: name.lower() for name, code in vars(schema.TensorType).items() if name.isupper()}


class VelaOutput(NamedTuple):
    contents: bytes
    debug_database: str


class VelaFailed(Exception):
    pass


@cache
def compile_with_vela(contents, target, *options):
    """In a fork of this process: Vela can crash, and takes longer to start than to compile a small model."""
    from ethosu.vela import vela

    def run(folder):
        with Path(folder, "log").open("w") as log:
            os.dup2(log.fileno(), 1)
            os.dup2(log.fileno(), 2)
        arguments = ["--accelerator-config", target, "--enable-debug-db", "--output-dir", folder, *options]
        sys.exit(vela.main([str(Path(folder, "model.tflite")), *arguments]))

    with TemporaryDirectory() as folder:
        Path(folder, "model.tflite").write_bytes(contents)
        process = multiprocessing.get_context("fork").Process(target=run, args=(folder,))
        process.start()
        process.join()
        compiled, database = Path(folder, "model_vela.tflite"), Path(folder, "model_debug.xml")
        if process.exitcode or not compiled.exists():
            raise VelaFailed(Path(folder, "log").read_text("utf-8")[-500:])
        return VelaOutput(compiled.read_bytes(), database.read_text("utf-8"))


def some_cases(contents, wanted):
    """A file of operator cases, with only those whose first output's name passes `wanted`."""
    model = unpacked(contents)
    main = model.subgraphs[0]
    main.operators = [each for each in main.operators if wanted(main.tensors[each.outputs[0]].name.decode())]
    used = sorted({index for each in main.operators for index in (*each.inputs, *each.outputs)} - {-1})
    numbers = {index: number for number, index in enumerate(used)} | {-1: -1}
    for each in (main, *main.operators):
        each.inputs, each.outputs = (
            [numbers[i] for i in ends if i in numbers] for ends in (each.inputs, each.outputs)
        )
    main.tensors = [main.tensors[index] for index in used]
    for index in set(range(len(model.buffers))) - {tensor.buffer for tensor in main.tensors}:
        model.buffers[index].data = None
    model.signatureDefs = []
    return packed(model) if main.operators else None


class Port(NamedTuple):
    name: str
    address: int
    dtype: np.dtype
    shape: tuple
    initial: int | None
    """What a variable holds at first: its zero point."""

    @property
    def span(self):
        return AddressRange(1, self.address, int(np.prod(self.shape)) * self.dtype.itemsize)

    def view(self, arena):
        return arena[self.address : self.span.end].view(self.dtype).reshape(self.shape)


class VelaPartition:
    def __init__(self, model, operator):
        tensors = model.subgraphs[0].tensors
        (metadata,) = (each for each in model.metadata if each.name == b"OfflineMemoryAllocation")
        addresses = np.frombuffer(bytes(model.buffers[metadata.buffer].data), "<i4")[3:]

        def port(index):
            tensor = tensors[index]
            shape = () if tensor.shape is None else tuple(map(int, tensor.shape))
            initial = int(tensor.quantization.zeroPoint[0]) if tensor.isVariable else None
            return Port(
                tensor.name.decode().removesuffix("_cpu"),
                int(addresses[index]),
                np.dtype(_DTYPES[tensor.type]),
                shape,
                initial,
            )

        payload, constants = (model.buffers[tensors[index].buffer].data for index in operator.inputs[:2])
        self.payload = read_payload(bytes(payload))
        self.accelerator, self.instructions = self.payload.accelerator, decode(self.payload)
        self.constants = np.frombuffer(b"" if constants is None else bytes(constants), np.uint8)
        self.scratch, self.fast_scratch = map(port, operator.inputs[2:4])
        self.inputs, self.outputs = list(map(port, operator.inputs[4:])), list(map(port, operator.outputs))
        self.emulator = Emulator(self.accelerator, self.instructions)

    @property
    def aliases(self):
        return {2: 1} if self.fast_scratch == self.scratch else {}

    def noisy_regions(self):
        noise = np.random.default_rng(0)
        arena, fast = (
            np.frombuffer(bytearray(noise.bytes(each.span.length)), np.uint8)
            for each in (self.scratch, self.fast_scratch)
        )
        return {0: self.constants, 1: arena, 2: arena if self.aliases else fast}

    def run(self, values, observe=None, regions=None):
        """A file's partitions must share `regions`: Vela leaves tensors there for later ones."""
        regions = (regions or self.noisy_regions()) | {0: self.constants}
        for port in self.inputs:
            given = values[port.name].reshape(port.shape) if port.initial is None else port.initial
            port.view(regions[1])[...] = given
        self.emulator.run(regions, observe)
        return {port.name: port.view(regions[1]).copy() for port in self.outputs}


def partitions(contents):
    model = unpacked(contents)
    return [
        VelaPartition(model, operator)
        for operator in model.subgraphs[0].operators
        if model.operatorCodes[operator.opcodeIndex].customCode == b"ethos-u"
    ]


def source_operators(debug_database):
    """For each stream in turn: the index in the original file of the operator at each offset."""
    tables = {
        table.get("name"): list(csv.DictReader(table.text.strip().splitlines()))
        for table in ElementTree.fromstring(debug_database.encode())
    }
    sources = {row["id"]: int(row["ext_key"]) for row in tables.get("source", ())}
    optimised = {row["id"]: sources.get(row["source_id"], -1) for row in tables.get("optimised", ())}
    streams = defaultdict(dict)
    for row in tables.get("queue", ()):
        streams[int(row["cmdstream_id"])][int(row["offset"])] = optimised.get(row["optimised_id"], -1)
    return [streams[number] for number in sorted(streams)]
