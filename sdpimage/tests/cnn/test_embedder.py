import numpy as np
import pytest
import timm
import torch
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline, make_union

from sdpimage import CNNEmbedder, SDPTransformer, SignalFeatures
from sdpimage.cnn._inputs import GreyToColour

from ..helpers import stripes


def test_stages_are_resnets_layers_and_nothing_past_them_is_kept():
    X, _ = stripes(3)
    network = timm.create_model("resnet18.tv_in1k", pretrained=True, features_only=True)
    colour = GreyToColour(
        timm.data.IMAGENET_DEFAULT_MEAN, timm.data.IMAGENET_DEFAULT_STD
    )
    with torch.no_grad():
        maps = network.eval()(colour(torch.from_numpy(X)))
    embedder = CNNEmbedder(stages=[2, 1]).fit(X)
    expected = np.hstack([maps[stage].mean(dim=(2, 3)) for stage in (2, 1)])
    assert_allclose(embedder.transform(X), expected, atol=1e-4)
    assert len(embedder.module_) == 2


def test_each_plane_has_its_own_named_features():
    X, _ = stripes(3, n_planes=2)
    table = CNNEmbedder(stages=1).set_output(transform="pandas").fit_transform(X)
    second = CNNEmbedder(stages=1).fit_transform(X[:, 1:])
    assert_allclose(table.filter(like="plane1_stage1_"), second, atol=1e-4)


def test_views_fuse_in_a_feature_union(rng):
    images = make_pipeline(SDPTransformer(image_size=32), CNNEmbedder(stages=1))
    union = make_union(images, SignalFeatures())
    assert union.fit_transform(rng.normal(size=(4, 2, 64))).shape == (4, 2 * (64 + 20))


@pytest.mark.parametrize("stages", [0, 5, [], [1, 1], [1.5], "last"])
def test_bad_stages(stages):
    with pytest.raises((TypeError, ValueError), match="stages"):
        CNNEmbedder(stages=stages).fit(stripes(2)[0])
