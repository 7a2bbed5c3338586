import json
import os
import shutil
import sys
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import timm
from huggingface_hub import hf_hub_download
from scipy.io import savemat

import sdpimage

from ..helpers import run_python, stripes

LAB_FILES = Path(__file__).parents[1] / "datasets" / "lab_files"
INSTRUMENT_FILES = LAB_FILES.with_name("instrument_files")
N_MUTATIONS = 40
# These carry checksums, so no damage to their numbers may go unnoticed.
CHECKED = (
    "signal.npz",
    "signal.csv.gz",
    "signal.xlsx",
    "manifest.xlsx",
    "model.safetensors",
)


def write_samples(folder):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(40, 2)).round(4), columns=["Fx", "Fy"])
    arrays = {name: column.to_numpy() for name, column in table.items()}
    np.save(folder / "signal.npy", table.to_numpy())
    np.savez_compressed(folder / "signal.npz", **arrays)
    savemat(folder / "signal.mat", arrays, do_compression=True)
    savemat(folder / "cells.mat", {"cut": arrays, "notes": np.array(["a", 1], object)})
    with h5py.File(folder / "signal.h5", "w") as file:
        file.update(arrays)
    table.to_excel(folder / "signal.xlsx", index=False)
    table.to_parquet(folder / "signal.parquet")
    table.to_csv(folder / "signal.csv.gz", index=False)
    for number in ("08", "10", "11", "14", "18", "21"):
        shutil.copy(next(INSTRUMENT_FILES.glob(f"{number}_*")), folder)
    for number in ("03", "06", "10", "14", "21", "22", "23"):
        shutil.copy(next(LAB_FILES.glob(f"{number}_*")), folder)
    manifest = pd.DataFrame(
        {
            "file": ["signal.npy", "signal.npz"],
            "tool": ["A", "B"],
            "label": ["new", "worn"],
        }
    ).assign(order=1, wear=0.25, sample_rate=100)
    manifest.to_csv(folder / "manifest.csv", sep=";", decimal=",", index=False)
    manifest.to_excel(folder / "manifest.xlsx", index=False)
    encoder = sdpimage.SDPTransformer(image_size=8, scale="dataset")
    sdpimage.save_model(encoder.fit(rng.random((2, 64))), folder / "model.safetensors")
    return sorted(folder.iterdir())


@pytest.mark.skipif(sys.platform != "linux", reason="it caps memory as Linux does")
def test_a_damaged_file_is_read_or_refused_by_name(tmp_path):
    paths = write_samples(tmp_path)
    script = Path(__file__).with_name("mutate.py")
    lines = run_python(script, N_MUTATIONS, *paths, timeout=300).splitlines()
    results = pd.DataFrame(
        map(json.loads, lines), columns=["file", "seed", "kind", "outcome"]
    )
    assert len(results) == N_MUTATIONS * len(paths)
    is_fine = results.outcome.isin(["refused", "same"])
    is_fine |= (results.outcome == "other") & ~results.file.isin(CHECKED)
    assert is_fine.all(), results[~is_fine].to_string()
    assert results.outcome.eq("refused").groupby(results.file).any().all()


@pytest.mark.parametrize(("place", "byte"), [(176, 0), (176, 14), (176, 99), (145, 8)])
def test_a_matlab_file_that_would_crash_scipy_is_refused(tmp_path, place, byte):
    # Byte 176 is the type of the first variable's numbers, and 145 makes it complex.
    path = tmp_path / "signal.mat"
    savemat(path, {"Fx": np.arange(9.0), "Fy": np.ones(9)})
    data = bytearray(path.read_bytes())
    data[place] = byte
    path.write_bytes(data)
    with pytest.raises(ValueError, match=r"signal.mat: its structure is damaged"):
        sdpimage.read_recording(path)


@pytest.fixture(scope="module")
def download():
    timm.create_model("resnet18.tv_in1k", pretrained=True)
    name = "timm/resnet18.tv_in1k", "model.safetensors"
    return Path(hf_hub_download(*name, local_files_only=True))


@pytest.mark.parametrize("share", [0, 0.0001, 0.5, 0.9999])
def test_a_half_downloaded_weights_file_is_refused(download, tmp_path, share):
    whole, path = download.read_bytes(), tmp_path / "model.safetensors"
    path.write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(ValueError, match=r"model.safetensors' is not a whole"):
        sdpimage.CNNEmbedder(weights=path).fit(stripes(2)[0])


def test_a_half_downloaded_file_in_the_cache_is_explained(download, tmp_path):
    repository = tmp_path / download.parents[2].name
    cached = repository / download.relative_to(download.parents[2])
    cached.parent.mkdir(parents=True)
    cached.write_bytes(download.read_bytes()[: 2**20])
    shutil.copytree(download.parents[2] / "refs", repository / "refs")
    code = """
import numpy, sdpimage
try:
    sdpimage.CNNEmbedder().fit(numpy.zeros((2, 1, 8, 8)))
except OSError as error:
    print(error)
"""
    env = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)}
    message = run_python("-c", code, env=env)
    assert f"delete {repository}" in message
    assert "weights=" in message
