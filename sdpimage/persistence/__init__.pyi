from ._file import load_model as load_model
from ._file import save_model as save_model
