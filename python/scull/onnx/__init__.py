"""Scull for ONNX. `scull.load` opens a file, and only `backend` needs the onnx package."""
