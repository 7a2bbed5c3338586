from ._base import BaseEncoder as BaseEncoder
from ._gasf import GASFTransformer as GASFTransformer
from ._gasf import gasf_images as gasf_images
from ._sdp import SDPTransformer as SDPTransformer
from ._sdp import sdp_images as sdp_images
from ._search import SDPSearch as SDPSearch
from ._stft import STFTTransformer as STFTTransformer
from ._stft import stft_images as stft_images
