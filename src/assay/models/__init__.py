"""Models that run on this machine, through ONNX Runtime."""
