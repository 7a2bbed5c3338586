from ._classifier import CNNClassifier as CNNClassifier
from ._embedder import CNNEmbedder as CNNEmbedder
from ._regressor import CNNRegressor as CNNRegressor
