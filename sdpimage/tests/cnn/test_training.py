import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import log_loss
from skorch.callbacks import Callback, EpochScoring, LRScheduler

from sdpimage import CNNClassifier
from sdpimage.cnn import _batches
from sdpimage.cnn._augment import augment
from sdpimage.cnn._backbones import load_stages, suits_16_bits
from sdpimage.cnn._devices import choose_device, choose_dtype, without_tf32
from sdpimage.cnn._module import Head

from ..helpers import stripes
from .test_classifier import quick

MODES = ["head", "top", "all"]


class BatchLabels(Callback):
    def on_train_begin(self, net, **kwargs):
        self.labels_ = []

    def on_batch_end(self, net, batch, training, **kwargs):
        self.labels_ += batch[1].tolist() if training else []


@pytest.mark.parametrize("train", MODES)
@pytest.mark.parametrize("optimizer", ["sgdm", "adam", "rmsprop"])
def test_each_mode_learns_untuned(train, optimizer):
    X, y = stripes(48, n_classes=3)
    model = CNNClassifier(train=train, optimizer=optimizer, random_state=0)
    model.fit(X[:30], y[:30])
    assert model.history_[-1, "train_loss"] < 0.7 * np.log(3)
    assert model.score(X[30:], y[30:]) == 1


@pytest.mark.parametrize("augment", [False, True])
@pytest.mark.parametrize(("train", "n_frozen"), [("head", 4), ("top", 3), ("all", 0)])
def test_exactly_the_frozen_stages_stay_bit_identical(train, n_frozen, augment):
    module = (
        quick(train=train, augment=augment, max_epochs=2).fit(*stripes(8)).net_.module_
    )
    fresh = load_stages("resnet18", "imagenet", (32, 32))
    unchanged = [
        all(map(torch.equal, after.state_dict().values(), before.state_dict().values()))
        for after, before in zip([*module.frozen, *module.tuned], fresh, strict=True)
    ]
    assert unchanged == [True] * n_frozen + [False] * (4 - n_frozen)


def test_the_head_alone_passes_each_image_through_the_backbone_once(monkeypatch):
    passed = []

    def counting_stages(*args, **options):
        stages = load_stages(*args, **options)
        stages[0].register_forward_hook(lambda _, inputs, out: passed.append(len(out)))
        return stages

    monkeypatch.setattr("sdpimage.cnn._training.load_stages", counting_stages)
    quick(max_epochs=5).fit(*stripes(10))
    assert sum(passed) == 10 + 4  # To size the head and the cache, and to try fusing.


@pytest.mark.parametrize("train", ["head", "top"])
@pytest.mark.parametrize("cache_bytes", [0, 30_000])
def test_recomputing_past_the_cache_gives_the_same_model(
    monkeypatch, train, cache_bytes
):
    X, y = stripes()
    cached = quick(train=train).fit(X, y).predict_proba(X)
    monkeypatch.setattr(_batches, "MAX_CACHE_BYTES", cache_bytes)
    assert_allclose(quick(train=train).fit(X, y).predict_proba(X), cached, atol=1e-3)


@pytest.mark.parametrize(("n", "batch_size"), [(5, 4), (5, 2), (3, 1), (2, 64)])
def test_any_sample_count_trains(n, batch_size):
    model = quick(train="all", batch_size=batch_size, max_epochs=1).fit(*stripes(n))
    assert sum(model.history_[0, "batches", :, "train_batch_size"]) == n


def test_all_rows_train_in_a_new_order_each_epoch():
    X, y = stripes()
    given = BatchLabels()
    model = quick(max_epochs=2, callbacks=[given]).fit(X, np.sort(y))
    first, second = np.split(
        np.array(dict(model.net_.callbacks_)["BatchLabels"].labels_), 2
    )
    assert sorted(first) == sorted(second) == sorted(y)
    assert first.tolist() not in (sorted(y), second.tolist())
    assert not hasattr(given, "labels_")
    assert not model.validation_mask_.any()


def test_skorch_callbacks():
    callbacks = [
        ("accuracy", EpochScoring("accuracy", on_train=True, name="train_acc")),
        LRScheduler("StepLR", step_size=1, gamma=0.5),
    ]
    history = quick(callbacks=callbacks, lr=0.01).fit(*stripes()).history_
    assert history[-1, "train_acc"] == 1
    assert_allclose(history[:, "event_lr"], [0.01, 0.005, 0.0025])


@pytest.mark.parametrize("max_epochs", [1, 3])
def test_a_diverging_loss_raises_even_in_the_last_step(max_epochs):
    X, _ = stripes(8)
    with pytest.raises(ValueError, match=r"diverged.*Lower lr"):
        quick(train="top", lr=1e9, max_epochs=max_epochs).fit(X, [0, 0, 1, 1] * 2)


def test_ctrl_c_is_not_swallowed():
    class Interrupt(Callback):
        def on_batch_end(self, net, **kwargs):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        quick(callbacks=[Interrupt()]).fit(*stripes(4))


@pytest.mark.parametrize("seed", range(4))
def test_validation_holds_out_whole_groups_and_learns_nothing_from_them(seed):
    X, y = stripes(24, n_classes=3)
    groups = np.where(y == 2, 9, np.arange(24) // 6)
    model = quick(validation_fraction=0.4, random_state=seed).fit(X, y, groups)
    held_out = model.validation_mask_
    assert len(set(groups[held_out])) == 2
    assert not set(groups[held_out]) & set(groups[~held_out])
    assert set(y[~held_out]) == {0, 1, 2}
    X[held_out] = 0
    blinded = quick(validation_fraction=0.4, random_state=seed).fit(X, y, groups)
    assert_array_equal(blinded.predict_proba(X), model.predict_proba(X))
    assert blinded.history_[:, "valid_loss"] != model.history_[:, "valid_loss"]


@pytest.mark.parametrize(
    "params", [{"validation_fraction": 0.3}, {"early_stopping": True}]
)
def test_validation_needs_groups_that_leave_every_class(params):
    X, y = stripes(8)
    with pytest.raises(ValueError, match=f"{next(iter(params))} needs groups.*routing"):
        quick(**params).fit(X, y)
    with pytest.raises(ValueError, match="a whole class out of training"):
        quick(**params).fit(X, y, groups=y)


@pytest.mark.parametrize("train", ["head", "all"])
def test_early_stopping_keeps_the_best_epoch(rng, train):
    X, _ = stripes()
    y = rng.integers(0, 2, 24)
    model = quick(train=train, early_stopping=True, n_iter_no_change=2, max_epochs=50)
    model.fit(X, y, groups=np.arange(24) // 4)
    losses, held_out = model.history_[:, "valid_loss"], model.validation_mask_
    assert model.n_iter_ == np.argmin(losses) + 3 < 50
    kept = log_loss(y[held_out], model.predict_proba(X[held_out]), labels=[0, 1])
    assert kept == pytest.approx(min(losses), rel=1e-3)


@pytest.mark.parametrize(
    ("class_weight", "sample_weight", "expected"),
    [
        (None, None, 1 / 4),
        ("balanced", None, 1 / 2),
        ({"a": 1, "b": 9}, None, 3 / 4),
        (None, [1, 1, 0, 2], 1 / 2),
    ],
)
def test_weights_move_the_odds_of_identical_images(
    class_weight, sample_weight, expected
):
    X = np.full((4, 1, 8, 8), 0.5)
    model = quick(class_weight=class_weight, optimizer="sgdm", lr=0.2, max_epochs=100)
    model.fit(X, list("aaab"), sample_weight=sample_weight)
    assert model.predict_proba(X)[0, 1] == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("kernel_size", [1, 3, 5])
@pytest.mark.parametrize("shape", [(7, 7), (1, 2)])
def test_the_head_is_a_convolution_then_an_average(rng, kernel_size, shape):
    head, maps = (
        Head(4 * kernel_size**2, torch.zeros(3), kernel_size),
        torch.tensor(rng.random((2, 4, *shape))).float(),
    )
    kernel = torch.tensor(rng.normal(size=(3, 4, kernel_size, kernel_size))).float()
    head.weight.data = kernel.flatten(1)
    expected = torch.conv2d(maps, kernel, padding="same").mean(dim=(2, 3))
    assert_allclose(head(head.pool(maps, 2)).detach(), expected, atol=1e-5)


def test_augmentation_flips_turns_and_zooms_within_its_bounds():
    images = torch.zeros(300, 2, 65, 99)
    images[:, :, 31:34, 78:81] = 1  # 30 pixels right of the centre.
    moved = augment(images, torch.Generator().manual_seed(0)).numpy()
    assert_array_equal(moved[:, 0], moved[:, 1])
    rows, columns = np.indices((65, 99))
    places = (columns - 49) + 1j * (rows - 32)
    spots = (moved[:, 0] * places).sum(axis=(1, 2)) / moved[:, 0].sum(axis=(1, 2))
    assert 0.4 < np.mean(spots.real < 0) < 0.6
    assert 14 < np.degrees(np.abs(np.arctan(spots.imag / spots.real))).max() < 15.2
    assert_allclose([np.abs(spots).min(), np.abs(spots).max()], [27, 33], atol=0.3)


def test_progress_only_with_verbose_and_on_a_terminal(capsys, monkeypatch):
    quick(verbose=1).fit(*stripes())
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    quick().fit(*stripes())
    assert capsys.readouterr() == ("", "")
    quick(verbose=1).fit(*stripes())
    assert "6/6" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("cuda", "mps", "expected"),
    [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")],
)
def test_auto_device(monkeypatch, cuda, mps, expected):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: int(cuda))
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert choose_device("auto").type == expected
    if not cuda:
        with pytest.raises(ValueError, match="device='cuda' is not on this machine"):
            CNNClassifier(device="cuda").fit(*stripes(4))


@pytest.mark.parametrize(
    ("backbone", "capability", "learns", "expected"),
    [
        ("resnet18", (9, 0), True, torch.bfloat16),
        ("resnet18", (7, 5), True, torch.float32),
        ("resnet18", (7, 5), False, torch.float16),
        ("efficientnet_b0", (9, 0), True, torch.float32),
        ("efficientnet_b0", (9, 0), False, torch.float32),
    ],
)
def test_the_precision_on_cuda(monkeypatch, backbone, capability, learns, expected):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
    options = {"is_robust": suits_16_bits(backbone), "learns": learns}
    assert choose_dtype("auto", torch.device("cuda"), (64, 64), **options) == expected


def test_tf32_is_off_only_while_predicting():
    conv = getattr(torch.backends.cudnn, "conv", None)
    with without_tf32(torch.device("cuda")):
        assert (
            conv.fp32_precision == "ieee"
            if conv
            else not torch.backends.cudnn.allow_tf32
        )
    assert torch.backends.cudnn.allow_tf32
