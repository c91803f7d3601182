"""TFLite files taken apart and put together by LiteRT's own schema, which shares no code with npuviz."""

from functools import cache

import flatbuffers
from ai_edge_litert import schema_py_generated as schema

import npuviz as nv


def unpacked(contents):
    return schema.ModelT.InitFromPackedBuf(bytes(contents))


def packed(model):
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


@cache
def small_file():
    """A residual int8 network, on 8x8 images."""
    return nv.example("resnet8", size=8).to_bytes()


def small_model():
    """Its tables, free to be changed: the model and its one subgraph."""
    model = unpacked(small_file())
    return model, model.subgraphs[0]
