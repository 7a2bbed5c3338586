from ._classifier import CNNClassifier as CNNClassifier
from ._embedder import CNNEmbedder as CNNEmbedder
