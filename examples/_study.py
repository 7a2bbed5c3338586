"""What the two studies share: their arguments, their data and their output."""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt

from sdpimage import SDP_PAPER_STATES, make_milling, read_manifest


def make_parser(description, name):
    parser = argparse.ArgumentParser(description=description.splitlines()[-1])
    parser.add_argument(
        "folder", nargs="?", help="a folder with a manifest.csv (default: simulated)"
    )
    parser.add_argument(
        "--paper", action="store_true", help="the paper's own setting, for a GPU"
    )
    parser.add_argument("--out", type=Path, default=Path("results") / name)
    return parser


def load(folder, *, duration):
    """Return the data, with its classes as ``labels`` and its ``name``."""
    if folder is None:
        data = make_milling(duration=duration, random_state=0)
        data.labels, data.name = list(SDP_PAPER_STATES), "simulated data"
    else:
        data = read_manifest(folder)
        # A manifest that follows a tool's life lists the classes in order of wear.
        data.labels, data.name = (
            list(dict.fromkeys(data.y)),
            Path(folder).resolve().name,
        )
    return data


class Output:
    """Print tables, and save them and the figures in one folder."""

    def __init__(self, folder, data_name):
        self.folder, self.data_name = folder, data_name
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "tables.txt").write_text("")

    def text(self, title, text):
        section = f"\n{title} ({self.data_name})\n{text}\n"
        print(section, flush=True)
        with (self.folder / "tables.txt").open("a", encoding="utf-8") as file:
            file.write(section)

    def table(self, title, table):
        self.text(title, table.to_string(float_format="{:.3f}".format))

    def figure(self, name, figure):
        figure.suptitle(self.data_name, parse_math=False, fontsize="small", color="0.4")
        for suffix in ("png", "pdf"):
            figure.savefig(self.folder / f"{name}.{suffix}", dpi=200)
        plt.close(figure)
