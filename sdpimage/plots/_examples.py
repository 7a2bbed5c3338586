"""A signal and an image of each state, for the report."""

from base64 import b64encode
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image

from .._numeric import divide_or_zero
from ..datasets import Manifest
from ..encoders import SDPTransformer
from ..signals import Recording, Windowing, choose_window
from ._pages import draw_signal

_MAX_EXAMPLES = 8


def draw_examples(data: Manifest) -> list[dict[str, Any]]:
    """Return each state's ``name``, ``chart`` and ``image``, all on one scale."""
    if not (chosen := _choose(data)):
        return []
    recordings = list(chosen.values())
    window = min(choose_window(recordings), *(r.n_times for r in recordings))
    windowing, cuts = Windowing.learn(
        recordings, window=window, step=None, max_windows=3, find_cutting=True
    )
    middles = np.array([windowing.take(cut)[len(cut.starts) // 2] for cut in cuts])
    middles = middles.reshape(len(cuts), -1, window)
    # The channel whose swing grows the most shows the most.
    swings = middles.std(axis=-1)
    channel = int(divide_or_zero(swings[-1], swings[0]).argmax())
    encoder = SDPTransformer(scale="dataset", dtype="uint8")
    images = encoder.fit_transform(middles[:, channel])[:, 0]
    ends = [(cut.profile.low[channel], cut.profile.high[channel]) for cut in cuts]
    return [
        {
            "state": state,
            "name": cut.recording.name or "",
            "chart": draw_signal(cut.recording, cut.alignment.order[channel], ends),
            "image": _png(255 - image),
        }
        for state, cut, image in zip(chosen, cuts, images, strict=True)
    ]


def _choose(data: Manifest) -> dict[Any, Recording]:
    """Return a cut of each state, from the tool with the most states that has it."""
    cuts = pd.DataFrame({"state": data.y.astype(object), "group": data.groups})
    n_states = cuts[cuts["state"] != ""].groupby("group")["state"].nunique()
    chosen = {}
    for state in data.classes[-_MAX_EXAMPLES:]:
        if len(own := cuts[cuts["state"] == state]):
            own = own[own["group"] == n_states[own["group"].unique()].idxmax()]
            chosen[state] = data.recordings[own.index[len(own) // 2]]
    return chosen


def _png(image: NDArray[Any]) -> str:
    buffer = BytesIO()
    Image.fromarray(image).save(buffer, "png")
    return b64encode(buffer.getvalue()).decode()
