"""The image features that the default recipe and the tracker share."""

from sklearn.pipeline import Pipeline

from ..cnn import CNNEmbedder
from ..encoders import SDPTransformer


def image_features() -> Pipeline:
    """Return the textures of small dot patterns, with amplitude kept."""
    encoder = SDPTransformer(render="density", image_size=32, scale="dataset")
    return Pipeline([("encoder", encoder), ("cnn", CNNEmbedder(stages=(1, 2)))])
