"""A network as one ONNX file, from 8-bit pixels to a diagnosis."""
