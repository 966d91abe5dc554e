"""The settings of Sphinx. `make docs` builds the site from the top folder of the repository."""

from importlib.metadata import version as version_of
from pathlib import Path

project = "simstudy"
release = version_of("simstudy")
html_title = f"simstudy {release}"
html_theme = "furo"
html_show_copyright = html_copy_source = False

extensions = [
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

default_role = "py:obj"
autodoc_typehints = "none"
numpydoc_show_class_members = False
# Some file systems ignore case.
autosummary_filename_map = {"simstudy.Stream": "simstudy.Stream-class"}
