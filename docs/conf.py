"""The settings of Sphinx. `make docs` builds the site from the top folder of the repository."""

import doctest
import inspect
from importlib.metadata import version as version_of
from pathlib import Path

from sphinx.application import Sphinx

from simstudy.figures.requests import PLOTS
from simstudy.figures.style import JOURNAL

project = "simstudy"
release = version_of("simstudy")
html_title = f"simstudy {release}"
html_theme = "furo"
html_show_copyright = html_copy_source = False

extensions = [
    "matplotlib.sphinxext.plot_directive",
    "myst_parser",
    "numpydoc",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinxcontrib.katex",
]
root_doc = "docs/index"
include_patterns = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "docs/**", "results/lectures/*"]
exclude_patterns = [".*", "build", "tests", "docs/templates"]
# Autosummary would look for a relative path in the top folder.
templates_path = [str(Path(__file__).with_name("templates"))]

myst_enable_extensions = ["dollarmath", "html_image"]
myst_dmath_allow_space = myst_dmath_allow_digits = False
myst_heading_anchors = 3
# Browsers set MathML themselves, so the site needs no fonts or styles from elsewhere.
katex_options = 'output: "mathml",'
katex_css_path = "math.css"
html_static_path = ["static"]
html_css_files = ["site.css"]

default_role = "py:obj"
autodoc_typehints = "none"
numpydoc_show_class_members = False
# Some file systems ignore case.
autosummary_filename_map = {"simstudy.Stream": "simstudy.Stream-class"}

plot_pre_code = "import matplotlib.pyplot as plt, numpy as np, pandas as pd, simstudy"
plot_rcparams = JOURNAL
plot_formats = ["svg"]
plot_html_show_formats = plot_html_show_source_link = False


def draw_example(
    app: Sphinx, what: str, name: str, member: object, options: object, lines: list[str]
) -> None:
    """End each plot's page with the `figure` that its example makes."""
    if member in PLOTS.values():
        code = doctest.script_from_examples(inspect.getdoc(member) or "").splitlines()
        # The directive saves the figures that pyplot knows, and ours are made without it.
        code.append("plt.figure(FigureClass=lambda **options: figure)")
        lines += ["", ".. plot::", "   :class: example", "", *(f"   {line}" for line in code)]


def setup(app: Sphinx) -> None:
    app.connect("autodoc-process-docstring", draw_example, priority=900)
