"""TFLite and ONNX files to and from the IR."""
