import pytest

from sdpimage import WearTracker, make_manifest, read_manifest, save_model

from .folders import PATTERN, STATES, write_shop


@pytest.fixture(scope="package")
def shop(tmp_path_factory):
    folder = write_shop(tmp_path_factory.mktemp("shop"))
    out = folder / "manifest.csv"
    make_manifest(folder / "cuts", PATTERN, wear=folder / "wear.xlsx", out=out)
    return folder


@pytest.fixture(scope="package")
def data(shop):
    return read_manifest(shop, **STATES)


@pytest.fixture(scope="package")
def tracker_file(shop, data):
    tracker = WearTracker(**STATES, features=None).fit(data.recordings, data.wear)
    save_model(tracker, shop / "tracker")
    return shop / "tracker"
