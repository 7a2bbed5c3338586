from copy import deepcopy

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import FeatureUnion, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import sdpimage as sdp
from sdpimage.models._image_views import find_views, gradients

WINDOW = 256
# The burst lies in the second window of the second channel.
BURST = np.s_[1, 400:432]


def signal(rng, n_windows, bursts=()):
    n_times = n_windows * WINDOW
    x = np.sin(np.arange(n_times) / 4 + rng.uniform(0, 6, (2, 1)))
    for start in bursts:
        x[1, start : start + 32] += 3 * np.sin(2 * np.arange(32))
    return x + 0.1 * rng.normal(size=x.shape)


@pytest.fixture(scope="module")
def training():
    rng = np.random.default_rng(0)
    X = [signal(rng, 1, rng.integers(20, 200, i % 2)) for i in range(32)]
    return np.array(X), np.array(["calm", "burst"] * 16)


@pytest.fixture
def planted(rng):
    return signal(rng, 3, [400])


def contrast(explanation):
    """Return how many times heavier the burst is than the rest of the signal."""
    inside = np.zeros(explanation.weights.shape, bool)
    inside[BURST] = True
    return explanation.weights[inside].mean() / explanation.weights[~inside].mean()


def stft():
    return sdp.STFTTransformer(frame_length=32, hop=8, image_size=64, scale="dataset")


def embedded(encoder=None):
    embedder = sdp.CNNEmbedder(stages=(1, 2))
    return make_pipeline(encoder or stft(), embedder, StandardScaler())


@pytest.fixture(scope="module")
def network(training):
    cnn = sdp.CNNClassifier(max_epochs=10, random_state=0)
    return make_pipeline(stft(), cnn).fit(*training)


@pytest.mark.parametrize(
    "encoder",
    [
        sdp.SDPSearch(sdp.SDPTransformer(image_size=64), {"gain": [20, 40]}),
        sdp.GASFTransformer(reduce="field", image_size=64, scale="dataset"),
        sdp.CWTTransformer(image_size=64, scale="dataset"),
        sdp.RecurrenceTransformer(image_size=64, scale="dataset"),
        sdp.MTFTransformer(image_size=64, scale="dataset"),
        stft(),
    ],
    ids=lambda encoder: type(encoder).__name__,
)
def test_a_planted_burst_is_found(training, planted, encoder):
    model = make_pipeline(embedded(encoder), LogisticRegression()).fit(*training)
    explanation = sdp.explain(model, planted, target="burst")
    assert contrast(explanation) > 3
    assert explanation.weights[1, 256:512].sum() > 0.6 * explanation.weights.sum()
    assert explanation.maps.shape == explanation.images.shape == (3, 2, 64, 64)
    assert explanation.weights.max() == explanation.maps.max() == 1


def test_random_weights_change_the_explanation(network, planted):
    trained = sdp.explain(network, planted, target="burst")
    assert trained.verdict == "calm"  # Two of its three windows are.
    assert contrast(trained) > 5
    assert contrast(sdp.explain(network, planted)) < 0.2

    scrambled, generator = deepcopy(network), torch.Generator().manual_seed(0)
    for weight in scrambled[-1].net_.module_.parameters():
        order = torch.randperm(weight.numel(), generator=generator)
        weight.data = weight.data.flatten()[order].view(weight.shape)
    random = sdp.explain(scrambled, planted, target="burst")
    assert np.abs(random.weights - trained.weights).max() > 0.5
    assert contrast(random) < contrast(trained) / 2


def test_the_default_recipe_with_channels_in_another_order(training, rng, pyplot):
    X, y = training
    named = [sdp.Recording(x, ["x", "$y"], 100.0, i // 8) for i, x in enumerate(X)]
    model = sdp.make_classifier(window=WINDOW).fit(named, y)
    x = signal(rng, 2, [100, 400])
    explanation = sdp.explain(model, sdp.Recording(x[::-1], ["$y", "x"]))
    assert explanation.verdict == explanation.target == "burst"
    assert_array_equal(explanation.signal, x)
    assert contrast(explanation) > 2
    assert "statistics" in explanation.other_views

    display = sdp.ExplanationDisplay.from_explanation(explanation, window=1)
    signals, images = display.axes_.T
    assert [ax.get_ylabel() for ax in signals] == ["x", r"\$y"]
    assert "not shown: statistics" in signals[0].get_title("left")
    assert_array_equal(images[1].images[1].get_array(), explanation.maps[1, 1])
    shades = signals[1].images[0].get_array()[0]
    assert shades[400:432].mean() > 2 * shades[200:350].mean()


@pytest.mark.filterwarnings("ignore::sdpimage.DoubtWarning")
@pytest.mark.parametrize(
    "model",
    [
        sdp.RecordingRegressor(make_pipeline(embedded(), Ridge()), window=WINDOW),
        make_pipeline(stft(), sdp.CNNRegressor(max_epochs=5, random_state=0)),
    ],
    ids=["embedder", "network"],
)
def test_wear_is_explained_in_the_direction_it_departs(training, rng, model):
    X, y = training
    model.fit(X, np.where(y == "burst", 0.5, 0.1))
    worn = sdp.explain(model, signal(rng, 2, [100, 400]))
    assert worn.target == "higher"
    assert contrast(worn) > 3
    assert sdp.explain(model, signal(rng, 2)).target == "lower"


def test_slopes_through_a_weighted_union_are_the_heads_coefficients(training):
    X, y = training
    views = [("off", "drop"), ("plain", sdp.SignalFeatures()), ("images", embedded())]
    union = FeatureUnion(views, transformer_weights={"images": 3})
    model = make_pipeline(union, Ridge()).fit(X, y == "burst")
    [view] = find_views(model, X[:2], None, "predict")
    features = view.network.transform(view.encoder.transform(X[:2]))
    expected = 3 * model[-1].coef_[-features.shape[1] :] / union["images"][-1].scale_
    found = gradients(view.onward, features)
    assert_allclose(found, expected * (features != 0), rtol=1e-3, atol=1e-6)
    assert view.others == ("plain",)


def test_a_flagged_cut_has_no_verdict_and_a_bad_one_is_refused(training, planted):
    pipeline = make_pipeline(embedded(), LogisticRegression())
    model = sdp.RecordingClassifier(pipeline, window=WINDOW).fit(*training)
    with pytest.warns(sdp.DoubtWarning):
        flagged = sdp.explain(model, planted * 50)
    assert (flagged.status, flagged.verdict) == ("flagged", None)
    for recording, options, message in [
        (planted[:, :99], {}, "cannot be explained.*fewer than window"),
        (planted * 1e-6, {}, "cannot be explained.*quieter"),
        (planted, {"target": "worn"}, "target must be one of 'burst', 'calm'"),
        (planted, {"view": 1}, "view == 1"),
    ]:
        with pytest.raises(ValueError, match=message):
            sdp.explain(model, recording, **options)


@pytest.mark.parametrize(
    ("first", "message"),
    [(sdp.SignalFeatures(), "an encoder is followed"), (embedded(), "smooth scores")],
)
def test_models_that_cannot_be_explained(training, planted, first, message):
    model = make_pipeline(clone(first), DecisionTreeClassifier(random_state=0))
    with pytest.raises(ValueError, match=message):
        sdp.explain(model.fit(*training), planted)
