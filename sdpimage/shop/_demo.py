"""A shop's whole job, on a folder of simulated cuts."""

from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.utils import Bunch

from .._files import write_whole
from ..datasets import Manifest, make_milling, read_manifest
from ..encoders import SDPSearch, SDPTransformer
from ..models import make_classifier
from ..persistence import save_model
from ..plots import GalleryDisplay
from ..signals import make_windows
from ._compare import compare_models
from ._join import make_manifest
from ._outputs import PathLike, write_csv
from ._train import train_model
from ._watch import FolderWatcher

PATTERN = "{tool}/{tool}_cut{order}.csv"
THRESHOLDS, NAMES = [0.3, 0.6], ["fresh", "used", "worn"]
SETTINGS = ["rpm", "depth_mm", "feed_mm_per_min"]
PAPER = "SDP search + frozen ResNet18"
NOTE = (
    "The forces are simulated, so these scores say nothing about real tools. Simulated "
    "tools also wear at much the same pace, which suits counting cuts."
)

_N_TOOLS, _N_CUTS, _N_FOLDS = 10, 13, 3
_MEASURED_EVERY = 2
_MARK = "SIMULATED.txt"


def run_demo(folder: PathLike, *, weights: PathLike | None, verbose: int) -> Bunch:
    """Write a simulated shop, and go from its files to a report and a watched tool."""
    folder = Path(folder)
    if folder.exists() and not (folder / _MARK).exists() and any(folder.iterdir()):
        raise FileExistsError(
            f"{folder} is neither empty nor an earlier demo; choose another folder."
        )
    _write_shop(folder)
    manifest, wear = folder / "manifest.csv", folder / "wear.csv"
    make_manifest(folder / "cuts", PATTERN, wear=wear, out=manifest)
    data = read_manifest(
        manifest, settings=SETTINGS, thresholds=THRESHOLDS, names=NAMES
    )
    options: dict[str, Any] = {"weights": weights, "verbose": verbose}
    others = {PAPER: _quick_paper_pipeline(weights)}
    comparison = compare_models(data, folds=_N_FOLDS, others=others, **options)
    page = comparison.report(title="Tool wear evaluation, on simulated data")
    write_whole(folder / "report.html", page.encode())
    _save_gallery(data, folder / "gallery.png")

    model, log = folder / "tracker.safetensors", folder / "verdicts.csv"
    save_model(train_model(data, "tracker", **options), model)
    log.unlink(missing_ok=True)
    watcher = FolderWatcher(model, folder / "machine", PATTERN, log=log, wear=wear)
    verdicts = list(watcher.watch(settle=0, once=True))
    return Bunch(comparison=comparison, verdicts=verdicts, paper=PAPER, note=NOTE)


def _write_shop(folder: Path) -> None:
    """Write the cuts of tools with some measured wear, and of one still in use."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARK).write_text(
        "sdpimage demo wrote this folder. Its data is simulated.\n"
    )
    simulated = make_milling(
        n_tools=_N_TOOLS + 1, n_cuts=_N_CUTS, settings=True, random_state=0
    )
    rows = []
    cuts: list[Any] = simulated.recordings
    for index, cut in enumerate(cuts):
        number, order = index // _N_CUTS + 1, index % _N_CUTS + 1
        tool, is_in_use = f"T{number:02d}", number > _N_TOOLS
        place = folder / ("machine" if is_in_use else "cuts") / tool
        place.mkdir(parents=True, exist_ok=True)
        np.savetxt(
            place / f"{tool}_cut{order:03d}.csv",
            np.vstack([np.arange(cut.n_times) / cut.sample_rate, cut.signal]).T,
            fmt="%.7f,%.2f,%.2f,%.2f",
            header="Time (s),Fx (N),Fy (N),Fz (N)",
            comments="",
        )
        if order == 1 or not (is_in_use or (order - 1) % _MEASURED_EVERY):
            wear = None if is_in_use else round(simulated.wear[index], 3)
            rows.append(
                {"tool": tool, "cut": order, "wear (mm²)": wear, **cut.settings}
            )
    write_csv(folder / "wear.csv", pd.DataFrame(rows))


def _quick_paper_pipeline(weights: PathLike | None) -> Any:
    """Return the SDP paper's steps, with small images and a frozen backbone."""
    encoder = SDPTransformer(scale="dataset", image_size=64)
    return make_classifier(
        "sdp-resnet18",
        max_windows=6,
        estimator__encoder=SDPSearch(encoder, n_jobs=-1),
        estimator__cnn__train="head",
        estimator__cnn__weights=str(weights or "imagenet"),
    )


def _save_gallery(data: Manifest, file: Path) -> None:
    w = make_windows(data.recordings, data.y, window=2048, max_windows=1)
    images = SDPTransformer(scale="dataset").fit_transform(w.X[:, 1])
    display = GalleryDisplay.from_images(images, w.y, w.groups, labels=data.classes)
    display.figure_.suptitle("Dot patterns of Fy (simulated)")
    display.figure_.savefig(file, dpi=110)
    plt.close(display.figure_)
