import os
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest

from sdpimage import make_milling


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def simulated():
    return make_milling(n_tools=6, n_cuts=6, duration=0.1, random_state=0)


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("SDPIMAGE_DATA")
    if not folder:
        pytest.skip("SDPIMAGE_DATA does not name a folder of real data sets")
    return Path(folder)


@pytest.fixture
def pyplot():

    plt.switch_backend("agg")
    yield plt
    plt.close("all")
