"""The templates of the pages."""

import base64
from typing import Any

import jinja2

from simstudy.report.formats import as_markdown, markdown_text


def rendered_page(template: str, **values: Any) -> str:
    """Values are only ever data to a template. HTML escapes them all; Markdown says `| text`."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("simstudy.report"),
        autoescape=template.endswith(".html"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"text": markdown_text, "table": as_markdown, "inline": _inline}
    return environment.get_template(f"{template}.jinja").render(values)


def _inline(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"
