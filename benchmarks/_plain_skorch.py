"""The rival for the networks: skorch around timm's own net, as its manual shows."""

import numpy as np
import timm
import torch
from skorch import NeuralNetClassifier
from skorch.callbacks import Freezer

NAMES = {
    "resnet18": "resnet18.tv_in1k",
    "vgg16": "vgg16.tv_in1k",
    "efficientnet_b0": "efficientnet_b0.ra_in1k",
    "mobilenet_v2": "mobilenetv2_100.ra_in1k",
}
TOPS = {
    "resnet18": ("layer4.",),
    "efficientnet_b0": ("blocks.5", "blocks.6", "conv_head"),
}
N_CLASSES = 3


class Planes(torch.nn.Module):
    """timm's network on each plane, under one linear layer."""

    def __init__(self, backbone, n_planes):
        super().__init__()
        self.net = timm.create_model(NAMES[backbone], pretrained=True, num_classes=0)
        self.head = torch.nn.Linear(n_planes * self.net.num_features, N_CLASSES)

    def forward(self, colour):
        maps = self.net.forward_features(colour.flatten(0, 1))
        return self.head(maps.mean(dim=(2, 3)).reshape(colour.shape[0], -1))


class TwoStages(torch.nn.Module):
    """The means of ResNet18's first two stages, as the default recipes use them."""

    def __init__(self):
        super().__init__()
        options = {"pretrained": True, "features_only": True, "out_indices": (1, 2)}
        self.net = timm.create_model(NAMES["resnet18"], **options)

    def forward(self, colour):
        means = [maps.mean(dim=(2, 3)) for maps in self.net(colour.flatten(0, 1))]
        return torch.cat(means, dim=1).reshape(colour.shape[0], -1)


def to_colour(images):
    """Return normalised copies of each plane. The rival is not timed for this."""
    grey = images / np.float32(255 if images.dtype == np.uint8 else 1)
    mean, std = np.float32(
        [timm.data.IMAGENET_DEFAULT_MEAN, timm.data.IMAGENET_DEFAULT_STD]
    )[..., None, None]
    return (grey[:, :, None] - mean) / std


def plain_net(backbone, n_planes, train="all", **params):
    tuned = {"head": (), "top": TOPS.get(backbone), "all": ("",)}[train]
    learning = ("head.", *(f"net.{name}" for name in tuned))
    return NeuralNetClassifier(
        Planes(backbone, n_planes),
        criterion=torch.nn.CrossEntropyLoss,
        optimizer=torch.optim.Adam,
        lr=1e-4,
        train_split=None,
        iterator_train__shuffle=True,
        callbacks=[Freezer(lambda name: not name.startswith(learning))],
        verbose=0,
        **params,
    )


def copy_head(model, net):
    """Give the rival the head of a CNNClassifier, so that both answer alike."""
    head = model.net_.module_.head
    weight = head.weight * head.scale
    state = {"weight": weight, "bias": head.bias - weight @ head.mean}
    net.module_.head.load_state_dict(state)
