"""A file's metadata, signatures and packed files, kept true to the graph after an edit."""

import io
from collections.abc import Mapping, Sequence

from npuviz.compiler.builder.names import Names
from npuviz.compiler.ir import Array, Graph, Tensor
from npuviz.formats.tflite import arena
from npuviz.formats.tflite.origins import FileOrigin, SignatureDef

_DESCRIPTION_OF_ENDS = "TFLITE_METADATA"
"""What the inputs and outputs mean. The files that it names, such as labels, follow in a zip archive."""


def is_unedited(graph: Graph) -> bool:
    def wiring(source: Graph) -> list[object]:
        return [
            source.inputs,
            source.outputs,
            *((node.op, node.inputs, node.outputs) for node in source.nodes),
        ]

    return graph.origin is not None and wiring(graph) == wiring(graph.origin)


def _has_same_ends(graph: Graph) -> bool:
    def described(source: Graph) -> list[object]:
        return [
            [(end.name, end.shape, end.dtype) for end in ends] for ends in (source.inputs, source.outputs)
        ]

    return described(graph) == described(graph.origin)


def kept_metadata(graph: Graph, file: FileOrigin) -> list[tuple[str, Array]]:
    # Arena offsets go by tensor index, so any edit makes them wrong.
    stale = {arena.METADATA_NAME: not is_unedited(graph), _DESCRIPTION_OF_ENDS: not _has_same_ends(graph)}
    return [(name, contents) for name, contents in file.metadata if not stale.get(name)]


def attached_bytes(graph: Graph) -> int:
    """Of the metadata and the packed files that saving keeps."""
    file = graph.origin and graph.origin.file
    if not file:
        return 0
    metadata = dict(kept_metadata(graph, file))
    start = _archive_start(file.contents) if _DESCRIPTION_OF_ENDS in metadata else None
    return sum(map(len, metadata.values())) + (len(file.contents) - start if start else 0)


def kept_signatures(graphs: Sequence[Graph], file: FileOrigin) -> list[SignatureDef]:
    signatures = []
    for signature in file.signatures:
        if signature.subgraph >= len(graphs):
            continue
        graph = graphs[signature.subgraph]
        if not is_unedited(graph):
            signature = signature._replace(
                inputs=_aliases(signature.inputs, graph.origin.inputs, graph.inputs),
                outputs=_aliases(signature.outputs, graph.origin.outputs, graph.outputs),
            )
        signatures.append(signature)
    return signatures


def _aliases(
    aliases: Mapping[str, Tensor], old: Sequence[Tensor], new: Sequence[Tensor]
) -> dict[str, Tensor]:
    """An end keeps its alias, one that takes another's place inherits it, and any other goes by its name."""
    by_name = {tensor.name: alias for alias, tensor in aliases.items()}
    if len(old) == len(new):
        remaining = {tensor.name for tensor in new}
        for before, after in zip(old, new, strict=True):
            if before.name in by_name and before.name not in remaining:
                by_name.setdefault(after.name, by_name.pop(before.name))
    names = Names()
    return {names.fresh(by_name.get(tensor.name, tensor.name)): tensor for tensor in new}


def with_packed_files(flatbuffer: bytes, graph: Graph, file: FileOrigin) -> bytes:
    """The flatbuffer, followed by the zip archive that followed the original."""
    start = _archive_start(file.contents) if _has_same_ends(graph) else None
    if start is None:
        return flatbuffer
    import zipfile  # Slow to import, and few files need it.

    # The entries are copied as they are, never unpacked. Only their directory holds absolute positions.
    with zipfile.ZipFile(io.BytesIO(file.contents)) as old:
        saved = io.BytesIO()
        saved.write(flatbuffer + file.contents[start : old.start_dir])
        with zipfile.ZipFile(saved, "w") as new:
            for entry in old.infolist():
                entry.header_offset += len(flatbuffer) - start
                new.filelist.append(entry)
    return saved.getvalue()


def _archive_start(contents: bytes) -> int | None:
    import zipfile

    try:
        with zipfile.ZipFile(io.BytesIO(contents)) as archive:
            start = min((entry.header_offset for entry in archive.infolist()), default=-1)
    except (zipfile.BadZipFile, ValueError, NotImplementedError, OverflowError):
        return None
    return start if start > 0 else None
