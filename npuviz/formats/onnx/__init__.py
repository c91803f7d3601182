"""ONNX files to the IR. Nothing here is imported until a file turns out to be ONNX."""
