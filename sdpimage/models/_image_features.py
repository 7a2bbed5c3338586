"""The image features that the default recipe and the tracker share."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.pipeline import Pipeline

from ..cnn import CNNEmbedder
from ..encoders import SDPTransformer


class ImagePipeline(Pipeline):
    """A ``Pipeline`` whose features have names, although its images have none.

    Parameters
    ----------
    steps, memory, verbose
        See :class:`~sklearn.pipeline.Pipeline`.
    """

    def __init__(
        self, steps: list[tuple[str, Any]], *, memory: Any = None, verbose: bool = False
    ) -> None:
        super().__init__(steps, memory=memory, verbose=verbose)

    def get_feature_names_out(
        self, input_features: ArrayLike | None = None
    ) -> NDArray[np.object_]:
        """Return the names that the steps after the encoder give."""
        return Pipeline(self.steps[1:]).get_feature_names_out()


def image_features() -> Pipeline:
    """Return the textures of small dot patterns, with amplitude kept."""
    encoder = SDPTransformer(render="density", image_size=32, scale="dataset")
    return Pipeline([("encoder", encoder), ("cnn", CNNEmbedder(stages=(1, 2)))])
