import pytest

from sdpimage import SDPSearch, make_classifier, make_milling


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
