"""A mechanistic simulator of the cutting forces on the SDP paper's rig."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.signal import bilinear, lfilter

from .._numeric import draw_seed
from .._validation import check_count, check_number, check_option
from ..signals import SDP_PAPER_STATES, SDP_PAPER_THRESHOLDS, Recording, wear_states
from ._data_set import Manifest

SAMPLE_RATE = 12_000.0
N_FLUTES = 3
DIAMETER = 10.0  # mm
#: The paper's Table 2: spindle speed (rpm), depth of cut (mm) and feed (mm/min).
SETTINGS = (
    (2300, 0.4, 400), (2300, 0.5, 450), (2300, 0.6, 500), (2400, 0.4, 450),
    (2400, 0.5, 500), (2400, 0.6, 400), (2500, 0.4, 500), (2500, 0.5, 400),
    (2500, 0.6, 450), (2300, 0.4, 500), (2300, 0.6, 400), (2500, 0.6, 500),
    (2500, 0.6, 400), (2500, 0.4, 400),
)  # fmt: skip
_JOB = ("rpm", "depth_mm", "feed_mm_per_min")

# The paper gives none of what follows; the values are typical of carbide in steel.
_WIDTH_OF_CUT = 7.5  # mm, in down milling
_SHEAR = np.array([1800.0, 700.0, 400.0])  # N/mm²: tangential, radial and axial
_EDGE = np.array([20.0, 22.0, 6.0])  # N/mm on a sharp edge
_EDGE_PER_WEAR = np.array([90.0, 160.0, 50.0])  # N/mm more for each mm² of wear
_RESONANCES = (2300.0, 2600.0, 3500.0)  # Hz, of the dynamometer in x, y and z
_DAMPING = 0.12
_SENSOR_NOISE = 0.8  # N
_SETTLING = 120  # samples dropped while the dynamometer's response builds up


def make_milling(
    *,
    n_tools: int = 14,
    n_cuts: int = 10,
    duration: float = 0.5,
    idle: float = 0,
    changing_jobs: bool = False,
    settings: bool = False,
    random_state: int | np.random.RandomState | None = None,
) -> Manifest:
    """Simulate the cutting forces of end mills from new to worn out.

    Each is a 10 mm, three-flute cutter sampled at 12 kHz, under one of the SDP
    paper's 14 settings. Wear raises the edge forces and makes the teeth unequal, and
    tools differ in runout, sensor gain and wear rate. The data is simulated: a score
    on it is evidence of nothing.

    Parameters
    ----------
    n_tools : int, default=14
        The number of tools. After 14, the settings repeat.
    n_cuts : int, default=10
        Recordings of each tool, spread evenly from its first cut to about its failure.
    duration : float, default=0.5
        The length of a cut, in seconds.
    idle : float, default=0
        Seconds in the air before each cut, and again after it, in which the
        dynamometer gives only its noise. The cut's own samples do not change.
    changing_jobs : bool, default=False
        Draw each cut's job from the 14 settings, where otherwise a tool keeps one. The
        forces follow the job, and the wear stays as it would have been.
    settings : bool, default=False
        Give each recording its job as ``settings``: ``rpm``, ``depth_mm`` and
        ``feed_mm_per_min``.
    random_state : int, RandomState or None, default=None
        Seeds the tools and the noise.

    Returns
    -------
    Manifest
        ``recordings`` with channels Fx, Fy and Fz in newtons, and for each its state
        ``y`` (one of `SDP_PAPER_STATES`), its tool in ``groups``, and ``wear``, the
        worn area of the worst tooth in mm².

    Examples
    --------
    >>> from sdpimage import make_milling
    >>> simulated = make_milling(n_tools=2, n_cuts=5, random_state=0)
    >>> simulated.recordings[0].signal.shape
    (3, 6000)
    >>> simulated.y[[0, 4]].tolist()
    ['initial', 'failure']
    """
    check_count(n_tools, "n_tools")
    check_count(n_cuts, "n_cuts")
    check_number(duration, "duration", low=1 / SAMPLE_RATE, closed="left")
    check_number(idle, "idle", closed="left")
    check_option(changing_jobs, "changing_jobs", (False, True))
    check_option(settings, "settings", (False, True))
    n_times, n_idle = round(duration * SAMPLE_RATE), round(idle * SAMPLE_RATE)
    seed = draw_seed(random_state)

    recordings, wear = [], []
    for index, rng in enumerate(np.random.default_rng(seed).spawn(n_tools)):
        tool, name = _Tool.draw(index, rng), f"tool{index + 1:02d}"
        # Streams of their own, so that these options change nothing else.
        job_rng, idle_rng = rng.spawn(2)
        for cut, area in enumerate(tool.wear_curve(n_cuts), start=1):
            if changing_jobs:
                tool = replace(tool, job=SETTINGS[job_rng.integers(len(SETTINGS))])
            signal = _measure(tool.forces(area, n_times + _SETTLING, rng), tool, rng)
            before, after = idle_rng.normal(0, _SENSOR_NOISE, (2, 3, n_idle))
            recording = Recording(
                np.hstack([before, signal, after], dtype=np.float32),
                ("Fx", "Fy", "Fz"),
                SAMPLE_RATE,
                name,
                cut,
                f"simulated {name} cut {cut}",
                settings=dict(zip(_JOB, tool.job, strict=True)) if settings else None,
            )
            recordings.append(recording)
            wear.append(area)
    return Manifest(
        recordings,
        wear_states(wear, SDP_PAPER_THRESHOLDS, SDP_PAPER_STATES),
        wear=wear,
        classes=SDP_PAPER_STATES,
        thresholds=SDP_PAPER_THRESHOLDS,
        wear_unit="mm²",
    )


@dataclass(frozen=True)
class _Tool:
    """One cutter, its setting and its set-up."""

    job: tuple[float, float, float]
    runout: NDArray[np.float64]  # mm that each tooth stands out
    wear_share: NDArray[np.float64]  # of the worst tooth's wear
    wear_rate: float
    sensor_gain: NDArray[np.float64]

    @classmethod
    def draw(cls, index: int, rng: np.random.Generator) -> "_Tool":
        angles = 2 * np.pi * (rng.random() + np.arange(N_FLUTES) / N_FLUTES)
        return cls(
            SETTINGS[index % len(SETTINGS)],
            runout=rng.uniform(0.001, 0.006) * np.cos(angles),
            wear_share=rng.permutation([1, *rng.uniform(0.45, 0.9, N_FLUTES - 1)]),
            wear_rate=rng.uniform(0.85, 1.25),
            sensor_gain=rng.uniform(0.9, 1.1, 3),
        )

    def wear_curve(self, n_cuts: int) -> NDArray[np.float64]:
        """Return the wear at each cut: running in, then steady, then running away."""
        life = np.linspace(0, 1, n_cuts)
        shape = 0.02 + 0.06 * (1 - np.exp(-8 * life)) + 0.52 * life + 0.4 * life**4
        return self.wear_rate * shape

    def forces(
        self, wear: float, n_times: int, rng: np.random.Generator
    ) -> NDArray[np.float64]:
        """Return Fx, Fy and Fz: shear on the chip plus rubbing on the edge."""
        rpm, depth, feed = self.job
        turns = rng.random() + rpm / 60 * np.arange(n_times) / SAMPLE_RATE
        angle = 2 * np.pi * ((turns - np.arange(N_FLUTES)[:, None] / N_FLUTES) % 1)
        entry = np.pi - np.arccos(1 - 2 * _WIDTH_OF_CUT / DIAMETER)
        cutting = (angle >= entry) & (angle <= np.pi)

        # A worn tooth recedes, and leaves its share of the chip to the next one.
        tooth_wear = wear * self.wear_share
        reach = self.runout - 0.02 * tooth_wear
        feed_per_tooth = feed / (rpm * N_FLUTES)
        chip = feed_per_tooth * np.sin(angle) + (reach - np.roll(reach, 1))[:, None]

        shear = _SHEAR[:, None, None] * chip.clip(0) * rng.normal(1, 0.02, angle.shape)
        edge = _EDGE[:, None] + _EDGE_PER_WEAR[:, None] * tooth_wear
        rubbing = edge[..., None] * rng.normal(1, 0.08, angle.shape)
        tangential, radial, axial = depth * cutting * (shear + rubbing)
        cos, sin = np.cos(angle), np.sin(angle)
        by_tooth = [
            -tangential * cos - radial * sin,
            tangential * sin - radial * cos,
            axial,
        ]
        return np.sum(by_tooth, axis=1)


def _measure(
    forces: NDArray[Any], tool: _Tool, rng: np.random.Generator
) -> NDArray[Any]:
    """Pass forces through a ringing, noisy dynamometer."""
    measured = np.empty_like(forces)
    for axis, resonance in enumerate(_RESONANCES):
        omega = 2 * SAMPLE_RATE * np.tan(np.pi * resonance / SAMPLE_RATE)
        mode = bilinear([omega**2], [1, 2 * _DAMPING * omega, omega**2], SAMPLE_RATE)
        measured[axis] = tool.sensor_gain[axis] * lfilter(*mode, forces[axis])
    measured += rng.normal(0, _SENSOR_NOISE, measured.shape)
    return measured[:, _SETTLING:]
