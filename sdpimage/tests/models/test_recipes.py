import pickle
from dataclasses import replace

import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import LeaveOneGroupOut

from sdpimage import SDPSearch, evaluate, make_classifier, make_milling, read_manifest


def test_the_sdp_papers_recipe():
    model = make_classifier("sdp-resnet18", random_state=3)
    encoder, cnn = model.estimator["encoder"], model.estimator["cnn"]
    assert model.window == 512
    assert encoder.get_params() == SDPSearch().get_params()
    assert (cnn.backbone, cnn.train, cnn.random_state) == ("resnet18", "all", 3)


def test_the_gasf_papers_recipe():
    model = make_classifier("gasf-efficientnet")
    encoder, cnn = model.estimator["encoder"], model.estimator["cnn"]
    assert (model.window, encoder.reduce, encoder.image_size) == (8192, "field", 224)
    assert (cnn.backbone, cnn.train, cnn.augment) == ("efficientnet_b0", "top", True)
    assert (cnn.optimizer, cnn.lr, cnn.batch_size) == ("adam", 1e-4, 8)
    assert (cnn.max_epochs, cnn.head_kernel_size) == (50, 3)


@pytest.mark.parametrize(
    ("recipe", "size"),
    [
        ("sdp-resnet18", "estimator__encoder__transformer__image_size"),
        ("gasf-efficientnet", "estimator__encoder__image_size"),
    ],
)
def test_the_papers_recipes_learn(recipe, size):
    data = make_milling(n_tools=4, n_cuts=2, duration=0.7, random_state=0)
    small = {
        size: 128 if "gasf" in recipe else 48,
        "estimator__cnn__max_epochs": 10,
        "max_windows": 2,
    }
    model = make_classifier(recipe, random_state=0, **small)
    assert model.fit(data.recordings, data.y).score(data.recordings, data.y) == 1


@pytest.mark.parametrize(
    ("params", "message"),
    [({"recipe": "best"}, "recipe must be one of"), ({"gain": 3}, "parameter 'gain'")],
)
def test_bad_arguments(params, message):
    with pytest.raises(ValueError, match=message):
        make_classifier(**params)


def test_the_default_ignores_units_survives_a_dead_channel_and_pickles(simulated):
    def probabilities(factors):
        recordings = [
            replace(r, signal=r.signal * factors) for r in simulated.recordings
        ]
        model = make_classifier().fit(recordings[6:], simulated.y[6:])
        return pickle.loads(pickle.dumps(model)).predict_proba(recordings[:6])

    plain = probabilities([[1.0], [1.0], [0.0]])
    assert_allclose(probabilities([[1e-6], [1e6], [0.0]]), plain, atol=1e-3)
    assert plain[0].argmax() != plain[-1].argmax()


def test_the_default_beats_classical_features_on_unseen_bearing_faults(real_data):
    data = read_manifest(real_data / "cwru_bearings")
    model = {"default": make_classifier(window=2048)}
    result = evaluate(
        model, data.recordings, data.y, data.groups, cv=LeaveOneGroupOut()
    )
    assert result.differences.difference["default", "classical features"] > 0.1
