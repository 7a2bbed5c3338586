import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge
from torch import nn

from sdpimage import CNNEmbedder, CNNRegressor

from .test_any_backbone import small_module
from .test_classifier import quick


@pytest.fixture(scope="module")
def planted():
    """Return noise, half of it with a patch of stripes somewhere in plane 1."""
    rng = np.random.default_rng(0)
    X, y = rng.uniform(0.4, 0.6, (48, 2, 40, 56)), np.arange(48) % 2
    near = np.zeros(X.shape, bool)
    for image in np.flatnonzero(y):
        top, left = rng.integers(4, 24), rng.integers(4, 40)
        X[image, 1, top : top + 12, left : left + 12] = np.arange(12) // 2 % 2
        near[image, 1, top - 4 : top + 16, left - 4 : left + 16] = True
    return X, y, near


def check_found(maps, planted):
    _, y, near = planted
    assert maps.shape == near[y == 1].shape
    assert maps.min() >= 0
    peaks = [n.flat[m.argmax()] for m, n in zip(maps, near[y == 1], strict=True)]
    assert np.mean(peaks) >= 0.9


def pooling_module():
    torch.manual_seed(0)
    return nn.Sequential(*small_module(), nn.AdaptiveAvgPool2d(1), nn.Flatten())


@pytest.mark.parametrize(
    "backbone", ["resnet18", pooling_module()], ids=["name", "own"]
)
def test_a_classifier_points_at_the_patch(planted, backbone):
    X, y, _ = planted
    model = quick(backbone=backbone).fit(X, np.array(["plain", "patch"])[y])
    with torch.inference_mode():
        maps = model.saliency(X[y == 1], target="patch")
    check_found(maps, planted)
    assert_array_equal(
        model.saliency(X[:2]), model.saliency(X[:2], target=model.predict(X[:2]))
    )
    assert not np.allclose(model.saliency(X[1:2], target="plain"), maps[:1])
    with pytest.raises(ValueError, match="target holds 'worn'"):
        model.saliency(X, target="worn")


def test_a_regressor_points_at_the_patch(planted):
    X, y, _ = planted
    model = CNNRegressor(max_epochs=3, random_state=0).fit(X, -y)
    check_found(model.saliency(X[y == 1], target="lower"), planted)


def test_an_embedder_points_at_the_patch_unless_its_weights_are_others(planted):
    X, y, _ = planted
    embedder = CNNEmbedder(stages=(1, 2)).fit(X)
    gradients = np.tile(Ridge().fit(embedder.transform(X), y).coef_, (24, 1))
    maps = embedder.saliency(X[y == 1], gradients)
    check_found(maps, planted)
    random = CNNEmbedder(weights=None, stages=(1, 2), random_state=0).fit(X)
    # Any network responds to the one thing in an image, so compare them on noise.
    ours, other = (e.saliency(X[y == 0], gradients)[:, 1] for e in (embedder, random))
    assert np.corrcoef(ours.ravel(), other.ravel())[0, 1] < 0.5
    with pytest.raises(ValueError, match=r"gradients must be.*\(48, 384\)"):
        embedder.saliency(X, gradients)


def test_against_a_baseline_a_planes_map_has_its_share_of_the_score(planted):
    X, y, _ = planted
    embedder = CNNEmbedder(stages=(1, 2), precision="float32").fit(X)
    features = embedder.transform(X)
    slopes, average = Ridge().fit(features, y).coef_, features.mean(axis=0)
    maps = embedder.saliency(X, np.tile(slopes, (48, 1)), baseline=average)
    shares = ((features - average) * slopes).reshape(48, 2, -1).sum(axis=2)
    assert_allclose(maps.mean(axis=(2, 3)), shares.clip(min=0), atol=1e-3)
    check_found(maps[y == 1], planted)
    assert maps[y == 1, 1].sum() > 0.95 * maps[y == 1].sum()


def test_at_the_last_stage_it_is_the_published_grad_cam(rng):
    X, gradients = rng.random((1, 1, 224, 224), np.float32), rng.random((1, 512)) - 0.4
    embedder = CNNEmbedder(device="cpu").fit(X)
    maps = embedder.module_(torch.from_numpy(X)).numpy()
    cam = np.einsum("nc,nchw->nhw", gradients / 49, maps).clip(min=0)
    expected = nn.functional.interpolate(torch.tensor(cam[None]), 224, mode="bilinear")
    assert expected.max() > 0
    assert_allclose(embedder.saliency(X, gradients), expected, atol=1e-5)
