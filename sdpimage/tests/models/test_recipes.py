import pickle
from dataclasses import replace

import pytest
from numpy.testing import assert_allclose
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.model_selection import LeaveOneGroupOut

from sdpimage import (
    SDPSearch,
    evaluate,
    load_model,
    make_classifier,
    make_milling,
    make_regressor,
    read_manifest,
    save_model,
)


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
    assert (encoder.scale, encoder.contrast) == ("dataset", "dataset")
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


@pytest.fixture(scope="module")
def jobs():
    return make_milling(n_tools=5, duration=0.1, settings=True, random_state=0)


@pytest.fixture(scope="module")
def default(jobs):
    return make_classifier(window=512).fit(jobs.recordings, jobs.y)


def test_the_defaults_features_have_names(default):
    names = default.estimator_[:-1].get_feature_names_out()
    assert len(set(names)) == default.estimator_["head"].n_features_in_
    assert {"images__plane2_stage1_63", "statistics__ch0_rms"} < set(names)


def test_the_default_uses_settings_and_saves(jobs, default, tmp_path):
    save_model(default, tmp_path / "model.safetensors")
    loaded, cuts = load_model(tmp_path / "model.safetensors"), jobs.recordings[:10]
    expected = default.predict_proba(cuts)
    assert_allclose(loaded.predict_proba(cuts), expected, atol=1e-6)
    other_job = [cut.replace(settings=jobs.recordings[-1].settings) for cut in cuts]
    assert abs(loaded.predict_proba(other_job) - expected).max() > 0.01


@pytest.mark.parametrize("gain", [2, 10, 1000])
def test_forces_far_past_the_worn_ones_are_worn(jobs, default, gain):
    worn = [cut.replace(signal=cut.signal * gain) for cut in jobs.recordings[9::10]]
    regressor = make_regressor(window=512).fit(jobs.recordings, jobs.wear)
    assert set(default.judge(worn, withhold=False).verdict) <= {"sharp", "failure"}
    assert regressor.judge(worn, withhold=False).wear.min() > jobs.wear[9::10].min()


def test_the_regressors_seed_reaches_a_step_that_is_swapped_in():
    model = make_regressor(random_state=3, estimator__head=ExtraTreesRegressor())
    assert model.estimator["head"].random_state == 3


def test_settings_help_the_regressor_on_unseen_tools(real_data):
    settings = ["depth_mm", "feed_mm_per_rev", "material"]
    data = read_manifest(real_data / "nasa_milling", settings=settings)
    models = make_regressor(), make_regressor(estimator__compensator="passthrough")
    errors = [m.fit(data.recordings, data.wear).held_out_ - data.wear for m in models]
    assert abs(errors[0]).mean() < 0.8 * abs(errors[1]).mean()


def test_the_default_beats_classical_features_on_unseen_bearing_faults(real_data):
    data = read_manifest(real_data / "cwru_bearings")
    model = {"default": make_classifier()}
    result = evaluate(
        model, data.recordings, data.y, data.groups, cv=LeaveOneGroupOut()
    )
    assert result.differences.difference["default", "classical features"] > 0.1
