import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline

from sdpimage import (
    CNNClassifier,
    ComparisonDisplay,
    ConfusionDisplay,
    GalleryDisplay,
    LossCurveDisplay,
    RecordingClassifier,
    SDPSearch,
    SDPTransformer,
    SearchDisplay,
    SensitivityDisplay,
    evaluate,
)

pytestmark = pytest.mark.usefixtures("pyplot")

# As mathematics, this would stop the figure from being drawn.
AWKWARD = r"_$\worn$"


@pytest.fixture(scope="module")
def data():
    y = np.tile(["new", "new", AWKWARD], 12)
    return np.random.default_rng(0).normal(size=(36, 16)), y, np.arange(36) // 6


@pytest.fixture(scope="module")
def result(data):
    return evaluate({AWKWARD: RidgeClassifier()}, *data, leakage=True)


def test_gallery_puts_each_image_under_its_class_and_beside_its_group():
    images = np.arange(4 * 2 * 9, dtype=np.uint8).reshape(4, 2, 3, 3)
    y, groups = ["new", AWKWARD, "new", "new"], ["T1", "T1", "T2", "T3"]
    display = GalleryDisplay.from_images(
        images, y, groups, labels=["new", AWKWARD], plane=1, max_groups=2
    )
    display.figure_.canvas.draw()
    assert display.axes_.shape == (2, 2)
    assert_array_equal(display.axes_[0, 1].images[0].get_array(), images[1, 1])
    assert_array_equal(display.axes_[1, 0].images[0].get_array(), images[2, 1])
    assert not display.axes_[1, 1].images
    assert (display.axes_[0, 0].get_title(), display.axes_[1, 0].get_ylabel()) == (
        "new",
        "T2",
    )


@pytest.mark.filterwarnings("ignore:SDPSearch's best is on the edge")
def test_search_surface_marks_the_best(data, pyplot):
    grid = {"lag": [3, 1], "gain": [10, 20, 40], "n_arms": [2, 6]}
    search = SDPSearch(SDPTransformer(image_size=16), grid).fit(*data)
    ax = pyplot.subplots()[1]
    display = SearchDisplay.from_estimator(search, ax=ax)
    [(column, row)] = ax.lines[0].get_xydata().astype(int)
    assert display.image_.get_array()[row, column] == search.best_score_
    assert ax.get_xticklabels()[column].get_text() == str(search.best_params_["gain"])
    assert ax.get_yticklabels()[row].get_text() == str(search.best_params_["lag"])
    with pytest.raises(ValueError, match="param_dot_size"):
        SearchDisplay.from_estimator(search, x="dot_size")


@pytest.mark.filterwarnings("ignore::sdpimage.DoubtWarning")
def test_sensitivity_takes_a_grid_searchs_results(data):
    steps = make_pipeline(SDPTransformer(image_size=8, flatten=True), RidgeClassifier())
    grid = {"estimator__sdptransformer__gain": [10, 50], "window": [8, 16]}
    search = GridSearchCV(RecordingClassifier(steps), grid, cv=GroupKFold(2))
    results = search.fit(*data[:2], groups=data[2]).cv_results_
    gain, window = (f"param_{name}" for name in grid)
    display = SensitivityDisplay.from_results(results, gain, lines=window)
    assert_allclose(display.lines_[1].get_ydata(), results["mean_test_score"][1::2])
    assert display.ax_.get_xlabel() == "Gain (degrees)"
    assert [text.get_text() for text in display.ax_.get_legend().texts] == ["8", "16"]
    [line] = SensitivityDisplay.from_results(results, window).lines_
    assert line.get_xdata().tolist() == [8, 16]


@pytest.mark.parametrize("fraction", [None, 0.3])
def test_loss_curves(data, fraction):
    cnn = CNNClassifier(max_epochs=3, validation_fraction=fraction)
    model = RecordingClassifier(
        make_pipeline(SDPTransformer(image_size=8), cnn), window=16
    )
    with pytest.raises(ValueError, match="fitted CNNClassifier"):
        LossCurveDisplay.from_estimator(model)
    lines = LossCurveDisplay.from_estimator(model.fit(*data)).ax_.lines
    history = model.estimator_[-1].history_
    keys = ["train_loss", "valid_loss"] if fraction else ["train_loss"]
    assert_allclose([line.get_ydata() for line in lines], [history[:, k] for k in keys])


def test_confusion_shows_shares_and_counts(result):
    display = ConfusionDisplay.from_evaluation(result)
    display.figure_.canvas.draw()
    count = result.confusion().iloc[0, 1]
    assert display.text_[0, 1].get_text() == f"{count / 12:.0%}\n({count})"


def test_comparison_shows_each_score_and_interval(result):
    ax, summary = ComparisonDisplay.from_evaluation(result).ax_, result.summary
    ax.figure.canvas.draw()
    assert_allclose(
        [line.get_xdata()[0] for line in ax.lines[:4]], summary.balanced_accuracy
    )
    [segment] = ax.collections[0].get_segments()
    assert_allclose(
        segment[:, 0], [summary.interval_low.iloc[0], summary.interval_high.iloc[0]]
    )
    assert "leakage" in ax.get_yticklabels()[-1].get_text()
