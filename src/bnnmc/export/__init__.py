"""A fitted network's predictions as an ONNX graph. Importing any module here needs `onnx`."""
