import pytest

from sdpimage import read_recording


@pytest.fixture
def read(tmp_path):
    def read(text, *args, **options):
        (tmp_path / "cut.csv").write_bytes(text.encode())
        return read_recording(tmp_path / "cut.csv", *args, **options)

    return read
