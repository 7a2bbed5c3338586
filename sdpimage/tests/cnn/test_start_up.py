import os

from sdpimage import CNNEmbedder, save_model

from ..helpers import run_python, stripes
from .test_classifier import quick

HEAVY = "torch", "timm", "torchvision", "skorch", "torch._dynamo"


def imported_by(code, **options):
    report = f"import sys; print(*(name for name in {HEAVY} if name in sys.modules))"
    return run_python(
        "-c", f"import numpy, sdpimage\n{code}\n{report}", **options
    ).split()


def test_making_a_network_imports_no_torch():
    code = """
from sdpimage import CNNClassifier, CNNEmbedder, CNNRegressor, make_classifier
CNNClassifier(), CNNEmbedder(), CNNRegressor(), make_classifier("sdp-resnet18")
"""
    assert imported_by(code) == []


def test_a_loaded_resnet18_predicts_with_torch_alone(tmp_path):
    save_model(quick().fit(*stripes(4)), tmp_path / "model")
    code = "sdpimage.load_model('model').predict(numpy.zeros((1, 1, 32, 32)))"
    assert imported_by(code, cwd=tmp_path) == ["torch"]


def test_the_recipes_embedder_needs_neither_torch_nor_the_hub(tmp_path):
    CNNEmbedder().fit(stripes(2)[0])
    code = """
import socket
def refuse(*args, **kwargs):
    raise SystemExit("It asked the network.")
socket.getaddrinfo = socket.socket.connect = refuse
X = numpy.zeros((1, 1, 32, 32))
sdpimage.save_model(sdpimage.CNNEmbedder(stages=(1, 2)).fit(X), "model")
sdpimage.load_model("model").transform(X)
"""
    online = os.environ | {"HF_HUB_OFFLINE": "0"}
    assert imported_by(code, env=online, cwd=tmp_path) == []
