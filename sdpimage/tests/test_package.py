import ast
import os
import re
import shutil
import sys
from importlib import import_module
from importlib.util import resolve_name

import pytest

import sdpimage

from .helpers import ROOT, run_python

FIRST_IMAGE = "import sdpimage; print(sdpimage.sdp_images([[0, 1, 2]]).max())"


def test_every_public_name_loads_and_is_listed():
    assert set(sdpimage.__all__) <= set(dir(sdpimage))
    for name in sdpimage.__all__:
        assert getattr(sdpimage, name) is not None
    with pytest.raises(AttributeError, match="no_such_name"):
        sdpimage.no_such_name  # noqa: B018


def test_the_manual_lists_every_public_name():
    page = (ROOT / "docs" / "api.rst").read_text("utf-8")
    listed = re.findall(r"^(?:   |\.\. data:: )(\w+)$", page, re.M)
    assert sorted(listed) == sorted(sdpimage.__all__)


def test_torch_and_matplotlib_load_only_when_they_are_used():
    code = """
import sys
from sdpimage import GASFTransformer, RecordingClassifier, SDPSearch, STFTTransformer
from sdpimage import evaluate, make_classifier, make_regressor, read_manifest
make_classifier(), make_regressor()
SDPSearch(param_grid={'gain': [9]}).fit_transform([[0, 1], [1, 0]], [0, 1])
print({'torch', 'matplotlib'} & set(sys.modules))
"""
    assert run_python("-c", code).strip() == "set()"


def test_kernels_compile_on_first_use_and_are_cached(tmp_path):
    code = f"""
from sdpimage.encoders._sdp_kernels import draw
print(len(draw.signatures))
{FIRST_IMAGE}
print(len(draw.stats.cache_hits))
"""
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert run_python("-c", code, env=env).split() == ["0", "1.0", "0"]
    assert run_python("-c", code, env=env).split() == ["0", "1.0", "1"]


@pytest.mark.skipif(sys.platform != "linux", reason="the user's cache is found by XDG")
def test_an_install_with_nowhere_to_cache_still_works(tmp_path):
    # Files where the cache folders would go stop even root, unlike permissions.
    ignore = shutil.ignore_patterns("__pycache__", "tests")
    shutil.copytree(ROOT / "sdpimage", tmp_path / "sdpimage", ignore=ignore)
    blocker = tmp_path / "sdpimage" / "encoders" / "__pycache__"
    blocker.touch()
    env = os.environ | {"XDG_CACHE_HOME": str(blocker), "NUMBA_CACHE_DIR": ""}
    code = f"{FIRST_IMAGE}; print(sdpimage.encoders._sdp.draw.stats.cache_path)"
    assert run_python("-c", code, env=env, cwd=tmp_path).split() == ["1.0", "None"]


PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.usefixtures("pyplot")
@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if "```python" in p.read_text("utf-8")],
    ids=lambda p: p.name,
)
def test_the_code_in_the_manual_runs(page, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.S)
    exec("\n".join(blocks), {"__name__": "__main__"})
    assert capsys.readouterr().out


LAYERS = [
    {"signals"},
    {"datasets", "features", "encoders", "cnn"},
    {"models"},
    {"persistence", "evaluation"},
    {"plots"},
    {"shop"},
    {"cli"},
]
SOURCES = [
    p for p in ROOT.glob("sdpimage/**/_[a-z]*.py") if "tests" not in p.parts[-4:]
]


def imports(path):
    """Yield the package and the name in it of each import from sdpimage."""
    package = ".".join(path.relative_to(ROOT).parts[:-1])
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                top, *rest = f"{module}.{alias.name}".split(".")
                if top == "sdpimage" and len(rest) > 1:
                    yield rest[:2]


def test_imports_run_one_way_and_take_only_what_a_package_offers():
    depths = {name: depth for depth, layer in enumerate(LAYERS) for name in layer}
    folders = {path.parent.name for path in ROOT.glob("sdpimage/*/__init__.py")}
    assert folders == {*depths, "tests"}
    assert ["cnn", "CNNClassifier"] in imports(ROOT / "sdpimage/models/_recipes.py")
    for path in SOURCES:
        own = path.relative_to(ROOT).parts[1]
        for package, name in imports(path):
            if package in depths and package != own:
                assert depths[package] < depths.get(own, 0), f"{path} imports {package}"
                assert name in import_module(f"sdpimage.{package}").__all__, path


def test_the_architecture_page_lists_every_package():
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    assert all(f"`{name}`" in page for layer in LAYERS for name in layer)
