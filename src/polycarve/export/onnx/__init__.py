"""ONNX: a graph of standard operators, and the runtime that checks it."""
