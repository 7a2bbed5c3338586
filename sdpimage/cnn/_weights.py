"""Finding the published weights, and reading files of weights."""

from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch import Tensor

_FILE = "model.safetensors"


class WeightsUnavailableError(OSError):
    """The pretrained weights could be neither found in the cache nor downloaded."""


def find_on_hub(repository: str) -> Path:
    """Return the file of weights. The hub is asked only if the cache lacks it."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(repository, _FILE)
    return Path(
        cached if isinstance(cached, str) else hf_hub_download(repository, _FILE)
    )


def explaining_hub(repository: str) -> AbstractContextManager[None]:
    """Return `explaining_download` for a repository on the Hugging Face hub."""
    from huggingface_hub.constants import HF_HUB_CACHE

    return explaining_download(
        f"https://huggingface.co/{repository}/resolve/main/{_FILE}",
        Path(HF_HUB_CACHE, f"models--{repository.replace('/', '--')}"),
    )


@contextmanager
def explaining_download(url: str, cached: Path) -> Iterator[None]:
    """Say what to do if fetching or reading the published weights fails."""
    try:
        yield
    except Exception as error:  # Each HTTP client and file format has its own.
        raise WeightsUnavailableError(
            f"The pretrained weights could not be loaded ({error}). If a download "
            f"broke off, delete {cached} and try again. Or fetch {url} on a machine "
            "that can, and pass that file as weights=."
        ) from error


@contextmanager
def explaining_file(path: Path, network: str) -> Iterator[None]:
    """Name the file and the network if the one cannot be loaded into the other."""
    try:
        yield
    except Exception as error:  # Each file format has its own.
        raise ValueError(
            f"weights='{path}' is not a whole state dict of {network}: {error}"
        ) from error


def read_state(path: Path) -> dict[str, "Tensor"]:
    """Return the tensors in a file, without running any code in it."""
    if path.suffix == ".safetensors":
        from safetensors.torch import load_file

        return load_file(path)
    from timm.models import load_state_dict

    return load_state_dict(str(path), weights_only=True)


def check_names(found: Collection[str], expected: Collection[str]) -> None:
    """Refuse tensors that would leave a layer random, or are of another network."""
    odd = set(found) ^ set(expected)
    if wrong := sorted(name for name in odd if "num_batches_tracked" not in name):
        raise ValueError(
            f"{len(wrong)} tensors are missing or unknown, such as {wrong[0]!r}."
        )
