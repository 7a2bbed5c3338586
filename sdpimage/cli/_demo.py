"""The command that shows the whole method at work."""

import sdpimage

from ._options import Json
from ._output import as_text, show


def demo(as_json: Json = False) -> None:
    """Run search, images, CNN and grouped folds on simulated tools."""
    from sklearn.model_selection import GroupKFold

    data = sdpimage.make_milling(random_state=0)
    encoder = sdpimage.SDPTransformer(scale="dataset", image_size=64)
    method = sdpimage.make_classifier(
        "sdp-resnet18",
        max_windows=6,
        estimator__encoder=sdpimage.SDPSearch(encoder, n_jobs=-1),
        estimator__cnn__train="head",
    )
    result = sdpimage.evaluate(
        {"SDP-ResNet18": method},
        data.recordings,
        data.y,
        data.groups,
        cv=GroupKFold(5),
        verbose=1,
    )
    by_tool = result.by_group.loc["SDP-ResNet18"].reset_index()
    note = "The forces are simulated, so these scores say nothing about real tools."
    text = f"Each simulated tool, while it was left out:\n{as_text(by_tool)}"
    tables = {"by_group": by_tool, "summary": result.summary.reset_index()}
    show(f"{text}\n\n{result!r}\n\n{note}", {**tables, "note": note}, as_json=as_json)
