"""Backbones that run whole: any of timm's models, and a user's own module."""

from copy import deepcopy
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from ._checks import Weights
from ._inputs import GreyToColour
from ._weights import (
    check_names,
    explaining_file,
    explaining_hub,
    find_on_hub,
    read_state,
)


class Uncut(nn.Module):
    """A network that cannot be run a stage at a time, but gives each stage's maps."""

    def __init__(self, colours: nn.Module, network: nn.Module) -> None:
        super().__init__()
        self.colours, self.network = colours, network

    def stage_maps(self, grey: Tensor) -> list[Tensor]:
        """Return ``(n, channels, height, width)`` for each stage."""
        output = self.network(self.colours(grey))
        outputs = output if isinstance(output, list | tuple) else [output]
        return [_as_maps(output) for output in outputs]

    def forward(self, grey: Tensor) -> Tensor:
        """Return the last stage's maps."""
        return self.stage_maps(grey)[-1]

    def top_parameters(self, grey: Tensor) -> list[nn.Parameter]:
        """Return the parameters that the last stage needs, and no earlier one does.

        A network of one stage has its last child that takes part in their place.
        """
        parameters = list(self.requires_grad_().parameters())
        if not parameters:
            raise ValueError("train='top' needs a backbone that has parameters.")

        def needed_by(maps: Tensor) -> set[nn.Parameter]:
            gradients = torch.autograd.grad(
                maps.sum(), parameters, allow_unused=True, retain_graph=True
            )
            pairs = zip(parameters, gradients, strict=True)
            return {parameter for parameter, gradient in pairs if gradient is not None}

        *earlier, needed = map(needed_by, self.stage_maps(grey)[-2:])
        if earlier:
            return list(needed - earlier[0])
        parts = [self.network, *self.network.children()]
        tops = (needed & set(part.parameters()) for part in reversed(parts))
        return list(next(filter(None, tops)))


class TimmModel(Uncut):
    """One of timm's models, whose stages are the last of its feature levels."""

    def __init__(self, network: nn.Module, n_stages: int | None) -> None:
        config: Any = network.pretrained_cfg
        super().__init__(GreyToColour(config["mean"], config["std"]), network)
        levels: Any = getattr(network, "feature_info", [None])
        self.levels = list(range(-min(len(levels), 4), 0))[:n_stages]

    def stage_maps(self, grey: Tensor) -> list[Tensor]:
        """Return ``(n, channels, height, width)`` for each stage."""
        network: Any = self.network
        if not hasattr(network, "forward_intermediates"):
            return [_as_maps(network.forward_features(self.colours(grey)))]
        return network.forward_intermediates(
            self.colours(grey), self.levels, stop_early=True, intermediates_only=True
        )


def wrap_module(module: nn.Module) -> Uncut:
    """Return a copy of a user's module, fed the channels that it takes."""
    convolutions = (m for m in module.modules() if isinstance(m, nn.Conv2d))
    if next((conv.in_channels for conv in convolutions), 3) == 1:
        return Uncut(nn.Identity(), deepcopy(module))
    config = getattr(module, "pretrained_cfg", {})
    colours = GreyToColour(**{k: config[k] for k in ("mean", "std") if k in config})
    return Uncut(colours, deepcopy(module))


def is_timm(name: str) -> bool:
    """Return whether timm itself defines a model of this name, and of this tag."""
    import timm

    tagged = timm.models.get_arch_pretrained_cfgs(name.partition(".")[0])
    return name in tagged if "." in name else timm.is_model(name)


def load_timm(
    name: str, weights: Weights, size: tuple[int, ...], n_stages: int | None
) -> TimmModel:
    """Return one of timm's models without its classifier, for images of this size."""
    import timm

    config = timm.models.get_pretrained_cfg(name)
    is_sized = config is not None and config.fixed_input_size

    def build(state: dict[str, Tensor] | None) -> nn.Module:
        # timm fits the position embeddings of a transformer to the size.
        return timm.create_model(
            name,
            pretrained=state is not None,
            pretrained_cfg_overlay={"state_dict": state and dict(state)},
            num_classes=0,
            img_size=size if is_sized else None,
        )

    if weights is None:
        return TimmModel(build(None), n_stages)
    if weights == "imagenet":
        if config is None or not config.hf_hub_id:
            raise ValueError(
                f"timm has no pretrained weights for backbone={name!r}. Pass a file "
                "as weights=, or weights=None for random ones."
            )
        repository = config.hf_hub_id
        with explaining_hub(repository):
            state = read_state(find_on_hub(repository))
        return TimmModel(build(state), n_stages)
    with explaining_file(Path(weights), name):
        state = read_state(Path(weights))
        network = build(state)
        classifier = (config and config.classifier) or ()
        found = [key for key in state if not key.startswith(classifier)]
        check_names(
            found, [k for k in network.state_dict() if not k.startswith(classifier)]
        )
    return TimmModel(network, n_stages)


def _as_maps(output: object) -> Tensor:
    """Return maps as they are, tokens as a column, and a vector as one pixel."""
    if not isinstance(output, Tensor) or output.ndim not in (2, 3, 4):
        raise TypeError(
            "A backbone must return maps (n, channels, height, width), tokens (n, "
            "tokens, channels), vectors (n, channels) or a list of them; got "
            f"{getattr(output, 'shape', type(output).__name__)}."
        )
    if output.ndim == 3:
        return output.transpose(1, 2)[..., None]
    return output if output.ndim == 4 else output[..., None, None]
