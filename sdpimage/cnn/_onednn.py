"""Convolutions that no longer learn, with what follows them in the same pass."""

from functools import cache

import torch
from torch import Tensor, nn

#: oneDNN's name and arguments for the activations that a convolution can end in.
ENDINGS: dict[type[nn.Module], tuple[str, list[float]]] = {
    nn.Identity: ("none", []),
    nn.ReLU: ("relu", []),
    nn.ReLU6: ("hardtanh", [0.0, 6.0]),
    nn.SiLU: ("swish", []),
}


class FrozenConv(nn.Module):
    """A convolution, an optional shortcut that is added to it, and an activation."""

    def __init__(self, conv: nn.Conv2d, activation: nn.Module) -> None:
        super().__init__()
        self.conv, self.activation = conv, activation
        self.packed: Tensor | None = None
        # It stays in float32 when the convolution is cast.
        self.exact_bias = conv.state_dict().get("bias")
        self.is_one_pass = (
            type(activation) in ENDINGS
            and conv.padding_mode == "zeros"
            and not isinstance(conv.padding, str)
        )

    def cast(self, dtype: torch.dtype) -> None:
        """Compute in this type from now on."""
        self.packed = None
        if dtype == torch.bfloat16:
            self.conv.weight.copy_(_round_with_carry(self.conv.weight, dtype))
        self.conv.to(dtype=dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, x: Tensor, shortcut: Tensor | None = None) -> Tensor:
        """Return the activated maps."""
        x = x.to(self.conv.weight.dtype)
        if self.is_one_pass and x.is_cpu and has_onednn(x.dtype):
            return self.in_one_pass(x, shortcut)
        return self.in_steps(x, shortcut)

    def in_steps(self, x: Tensor, shortcut: Tensor | None) -> Tensor:
        """Compute with torch's public operators."""
        maps = self.conv(x)
        return self.activation(maps if shortcut is None else maps.add_(shortcut))

    def in_one_pass(self, x: Tensor, shortcut: Tensor | None) -> Tensor:
        """Compute with the private operators that torch.compile emits.

        Public convolutions lay their weights out again in every call, and
        torch.compile itself needs a C++ compiler.
        """
        conv, ops = self.conv, torch.ops.mkldnn
        geometry = conv.padding, conv.stride, conv.dilation, conv.groups
        if self.packed is None:
            self.packed = ops._reorder_convolution_weight(
                conv.weight, *geometry, x.shape
            )
        ending = *ENDINGS[type(self.activation)], ""
        if shortcut is None:
            layer = self.packed, self.exact_bias, *geometry
            return ops._convolution_pointwise(x, *layer, *ending)
        # This one takes a bias only in the type of the maps.
        layer = self.packed, conv.bias, *geometry
        return ops._convolution_pointwise.binary(x, shortcut, *layer, "add", 1, *ending)


def _round_with_carry(weight: Tensor, dtype: torch.dtype) -> Tensor:
    """Round a kernel so that each tap makes up for the one before.

    Signal images have wide flat areas, where plain rounding errors would add up.
    """
    taps = (
        weight.flatten(2).permute(2, 0, 1).clone(memory_format=torch.contiguous_format)
    )
    carry = torch.zeros_like(taps[0])
    for tap in taps:
        wanted = tap + carry
        carry = wanted - tap.copy_(wanted.to(dtype))
    return taps.permute(1, 2, 0).reshape(weight.shape)


@cache
def has_onednn(dtype: torch.dtype) -> bool:
    """Return whether this torch has the private operators, and they still agree."""
    if not torch.backends.cpu.get_cpu_capability().startswith("AVX"):
        return False
    # Small integers, which every type and every order of summing gets exactly.
    x = (torch.arange(100) % 5 - 2).to(dtype).view(1, 5, 5, 4).permute(0, 3, 1, 2)
    conv = nn.utils.skip_init(nn.Conv2d, 4, 4, 3, padding=1, dtype=torch.float32)
    for tensor in conv.requires_grad_(False).parameters():
        tensor.copy_((torch.arange(tensor.numel()) % 7 - 3).view_as(tensor))
    layer = FrozenConv(conv, nn.ReLU())
    layer.cast(dtype)
    try:
        return all(
            torch.equal(layer.in_one_pass(x, shortcut), layer.in_steps(x, shortcut))
            for shortcut in (None, x)
        )
    except (AttributeError, RuntimeError, TypeError):
        return False
