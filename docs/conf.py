"""Sphinx's settings for the manual."""

import sdpimage

project, release = "sdpimage", sdpimage.__version__
extensions = [
    "myst_parser",
    "numpydoc",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["_build", "_templates"]
templates_path = ["_templates"]
default_role = "literal"
smartquotes = False
myst_heading_anchors = 3

autodoc_typehints = "none"
autodoc_default_options = {"members": True}
numpydoc_show_class_members = False

sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "gallery",
    "ignore_pattern": r"(^|[/\\])_\w+\.py$",
    "download_all_examples": False,
    "write_computation_times": False,
    "notebook_extensions": set(),
}

html_theme = "pydata_sphinx_theme"
html_title = project
html_show_copyright = html_show_sourcelink = False
html_theme_options = {"header_links_before_dropdown": 4}
