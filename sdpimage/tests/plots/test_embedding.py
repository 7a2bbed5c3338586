import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

import sdpimage as sdp

pytestmark = pytest.mark.usefixtures("pyplot")

STATES, TOOLS = np.tile(["worn", "fresh"], 6), np.repeat(["A", "B", "$C"], 4)


@pytest.mark.parametrize("learned", [0, 1], ids=["state", "tool"])
def test_the_titles_tell_what_the_features_have_learned(learned):
    state, tool = np.arange(12) % 2, np.arange(12) // 4
    apart = [(state, tool), (tool, state)][learned]
    # Each point is nearest to one that differs only in what was not learned.
    features = np.c_[100 * apart[0], apart[1], 10 * (np.arange(12) // 2 % 2)]
    display = sdp.EmbeddingDisplay.from_features(features, STATES, TOOLS)
    assert "100% of neighbours" in display.axes_[learned].get_title()
    assert "\n0% of neighbours" in display.axes_[1 - learned].get_title()
    assert "any point: 27%" in display.axes_[1].get_title()


def test_wear_is_a_colour_and_unmeasured_rows_are_left_out(rng):
    wear = np.r_[np.nan, rng.random(11)]
    display = sdp.EmbeddingDisplay.from_features(
        rng.random((12, 3)), wear, TOOLS, method="pca"
    )
    assert_allclose(display.axes_[0].collections[0].get_array(), wear[1:])
    assert (
        f"any point: {pdist(wear[1:, None]).mean():.2g}" in display.axes_[0].get_title()
    )


@pytest.mark.parametrize("is_network", [False, True])
def test_a_model_gives_each_recordings_mean_features(simulated, is_network):
    steps = sdp.SignalFeatures(), GaussianNB()
    if is_network:
        steps = sdp.SDPTransformer(image_size=16), sdp.CNNClassifier(max_epochs=1)
    recordings, y = simulated.recordings[:12], simulated.y[:12]
    model = sdp.RecordingClassifier(make_pipeline(*steps)).fit(recordings, y)
    display = sdp.EmbeddingDisplay.from_estimator(model, recordings, y, method="pca")
    features = model.estimator_[0].transform(sdp.make_windows(recordings).X)
    features = model.estimator_[1].embed(features) if is_network else features
    expected = PCA(2).fit_transform(features.reshape(12, 2, -1).mean(axis=1))
    assert_allclose(pdist(display.points), pdist(expected), rtol=0.05, atol=1e-2)
