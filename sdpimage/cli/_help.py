"""What each --help says after its options."""

ABOUT = (
    "Tell how worn a cutting tool is from its force or vibration signal.\n\n"
    "Start with 'sdpimage demo'. For your own data, go from manifest to check, "
    "evaluate and train, and then to predict or watch."
)
EXIT_CODES = """\b
Exit codes:
  0  success
  1  a check found problems, or a recording got no verdict
  2  the command or its input is wrong
  3  a tracker's alarm is on"""

_MANIFEST = """\b
A manifest is a CSV file or a workbook with a row for each cut:
  file           the recording, relative to the manifest
  tool           the tool that made the cut
  order          the cut's number in that tool's life
  wear or label  the wear where it was measured, or the state
It may also have group, sample_rate, start, end and cutting settings."""

_STATES = "--thresholds 0.2,0.45 --names fresh,used,worn"
_PATTERN = '--pattern "{tool}/{tool}_cut{order}.csv"'
FIRST_STEPS = f"""\
sdpimage manifest cuts {_PATTERN} --wear wear.xlsx
sdpimage evaluate manifest.csv {_STATES} --report report.html
sdpimage train manifest.csv {_STATES} --tracker
sdpimage watch model.safetensors machine {_PATTERN}"""
_EXAMPLES = {
    "demo": ["demo --out sdpimage-demo"],
    "manifest": [f"manifest cuts {_PATTERN} --wear wear.xlsx"],
    "check": ["check manifest.csv --report checks.html"],
    "plot": ["plot cuts/T01/T01_cut001.csv --out cut.png"],
    "evaluate": [f"evaluate manifest.csv {_STATES} --report report.html"],
    "train": [f"train manifest.csv {_STATES} --setting feed --tracker"],
    "info": ["info model.safetensors"],
    "predict": [
        "predict model.safetensors new_cut.csv --setting feed=0.25",
        f"predict model.safetensors cuts {_PATTERN} --out verdicts.csv",
    ],
    "watch": [f"watch model.safetensors cuts {_PATTERN} --wear wear.xlsx"],
    "encode": ["encode manifest.csv --encoder gasf --out images"],
    "search": ["search manifest.csv --window 1024"],
}


def closing_help(command: str) -> str:
    """Return a command's examples, and what a manifest holds."""
    examples = "".join(f"\n  sdpimage {example}" for example in _EXAMPLES[command])
    return f"\b\nExample:{examples}\n\n{_MANIFEST}"
