import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import timm
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline, make_union
from threadpoolctl import threadpool_limits

from sdpimage import CNNEmbedder, SDPTransformer, SignalFeatures, load_model, save_model
from sdpimage.cnn._backbones import stage_maps
from sdpimage.cnn._inputs import GreyToColour, to_grey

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


@pytest.mark.parametrize("shape", [(32, 32), (1, 1), (5, 48), (23, 14)])
@pytest.mark.parametrize("stages", [1, (2, 1)])
def test_small_planes_give_torchs_features_in_any_batch(rng, shape, stages):
    X = rng.integers(0, 256, (50, 2, *shape), np.uint8)
    embedder = CNNEmbedder(stages=stages).fit(X)
    features = embedder.transform(X)
    assert "module_" not in vars(embedder)
    assert_allclose(embedder.transform(X[47:48] / 255), features[47:48], atol=2e-5)
    maps = stage_maps(embedder.module_, to_grey(torch.from_numpy(X)))
    means = [maps[stage - 1].mean(dim=(2, 3)) for stage in embedder.stages_]
    assert_allclose(features, np.hstack(means).reshape(50, -1), atol=2e-5)


def test_an_edit_of_the_module_counts_and_stays_with_that_embedder(tmp_path):
    X, _ = stripes(3)
    embedder = CNNEmbedder(stages=1)
    before = embedder.fit_transform(X)
    embedder.module_[0].conv1.weight.data[1:] *= 2
    assert np.abs(embedder.transform(X) - before).max() > 0.1
    save_model(embedder, tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    assert_allclose(loaded.transform(X), embedder.transform(X), atol=1e-4)
    assert_array_equal(embedder.fit_transform(X), before)


def test_callers_in_threads_get_the_same_features():
    X, _ = stripes(70, size=31)
    embedder = CNNEmbedder(stages=1).fit(X)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(embedder.transform, [X] * 4))
    assert_array_equal(results, [embedder.transform(X)] * 4)


def test_a_weights_file_for_small_planes_gives_what_the_download_gives(tmp_path):
    X, path = stripes(3)[0], tmp_path / "weights.pth"
    torch.save(
        timm.create_model("resnet18.tv_in1k", pretrained=True).state_dict(), path
    )
    from_file = CNNEmbedder(weights=path, stages=2).fit_transform(X)
    assert_array_equal(from_file, CNNEmbedder(stages=2).fit_transform(X))


def test_small_planes_are_not_copied_whole():
    X = np.broadcast_to(0.5, (2000, 1, 32, 32))
    embedder = CNNEmbedder(stages=1).fit(X)
    peaks = []
    for count in (500, 2000):
        with threadpool_limits(1, "blas"):
            tracemalloc.start()
            embedder.transform(X[:count])
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < X.nbytes / 10
