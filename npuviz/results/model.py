"""A network, from a file, an example or the builder."""

import os
from functools import cached_property
from typing import TYPE_CHECKING

from npuviz import examples, formats
from npuviz.compiler.ir import Graph, Precompiled, Tensor
from npuviz.errors import NpuvizError, choose
from npuviz.formats import InputShapes
from npuviz.formats.saving import C_SUFFIXES
from npuviz.frozen import frozen
from npuviz.results.display import Summarised
from npuviz.results.records import FileOperator
from npuviz.results.table import Table

if TYPE_CHECKING:
    import networkx as nx

    from npuviz.formats.c_arrays.writer import Firmware

Path = str | os.PathLike[str]


@frozen(eq=False, repr=False)
class Model(Summarised):
    graph: Graph
    _firmware: "Firmware | None" = None
    """What a build adds to the C array that `save` writes."""
    paths: tuple[str, ...] = ()
    """The file that it was loaded from, as given, and then any that hold its weights."""
    _built_from: tuple[str, ...] = ()
    """The files of its source model, which it must not replace."""

    @property
    def name(self) -> str:
        return self.graph.name

    @property
    def format(self) -> str:
        """One of "tflite", "onnx", "pte" or "built"."""
        return self.graph.format

    @property
    def inputs(self) -> tuple[Tensor, ...]:
        return self.graph.inputs

    @property
    def outputs(self) -> tuple[Tensor, ...]:
        return self.graph.outputs

    @property
    def precompiled(self) -> Precompiled | None:
        return self.graph.precompiled

    @property
    def compiled_for(self) -> str | None:
        """The NPU that a compiled file's command streams are for."""
        return self.precompiled.npu if self.precompiled else None

    @property
    def file_bytes(self) -> int | None:
        """The size of the .tflite or .pte as it was read; None for ONNX, and if it is built or edited."""
        return formats.file_bytes(self.graph)

    @property
    def notes(self) -> tuple[str, ...]:
        return self.graph.notes

    @cached_property
    def operators(self) -> Table[FileOperator]:
        return Table(FileOperator(index, *operator) for index, operator in enumerate(self.graph.operators))

    def save(self, path: Path) -> None:
        """Write the model, as a C array if the name ends in .h, .c, .cc or .cpp.

        A file that is already there is replaced only by a complete one.
        """
        formats.refuse_to_overwrite(path, self._built_from)
        if os.path.splitext(path)[1].lower() in C_SUFFIXES:  # Such a file holds more than the model.
            formats.refuse_to_overwrite(path, self.paths)
        formats.save_model(self.graph, path, self._firmware)

    def to_bytes(self) -> bytes:
        return formats.model_bytes(self.graph)

    def to_networkx(self) -> "nx.MultiDiGraph":
        return self.graph.to_networkx()


ModelSource = Model | Path | bytes


def load(source: Path | bytes, input_shapes: InputShapes | None = None) -> Model:
    """Read TFLite, ONNX, a .pte or a C array. `input_shapes` gives sizes that the file leaves open."""
    graph = formats.read_model(source, input_shapes)
    given = (os.fspath(source),) if isinstance(source, str | os.PathLike) else ()
    return Model(graph, paths=(*given, *graph.external_files))


def example(name: str, size: int | None = None) -> Model:
    """An untrained network with seeded weights. `size` is the height and width of its input."""
    return Model(examples.example_graph(name, size))


def as_model(model: ModelSource, input_shapes: InputShapes | None = None) -> Model:
    """A model as it is, or from a file's path or bytes, or from an example's name."""
    if isinstance(model, Model):
        return model
    if isinstance(model, str) and _names_an_example(model):
        if input_shapes:
            raise NpuvizError("Input shapes apply to files. An example takes nv.example(name, size=...).")
        return example(model)
    return load(model, input_shapes)


def _names_an_example(text: str) -> bool:
    if os.path.isfile(text) or not text.strip().replace("-", "_").isidentifier():
        return False
    try:
        choose("example", text, examples.example_names())
    except NpuvizError as unknown:
        if not os.path.exists(text):
            raise NpuvizError(f"There is no file {text!r}. {unknown}") from None
        return False
    return True
