"""The fastest rival on a CPU: timm's network, exported to ONNX Runtime."""

import io
import warnings

import numpy as np
import torch


def onnx_function(module, example):
    """Return a function of inputs and a batch size, with all optimisations on."""
    import onnxruntime

    file = io.BytesIO()
    options = {"input_names": ["x"], "dynamic_axes": {"x": {0: "n"}}, "dynamo": False}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(module.eval(), torch.from_numpy(example), file, **options)
    session = onnxruntime.InferenceSession(file.getvalue())

    def run(inputs, batch_size):
        batches = (
            inputs[i : i + batch_size] for i in range(0, len(inputs), batch_size)
        )
        return np.vstack([session.run(None, {"x": batch})[0] for batch in batches])

    return run
