"""Renders the report as one self-contained HTML file."""

from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from copymix_cli import __version__
from copymix_cli.report.data import format_count
from copymix_cli.report.html.packing import pack_array


def write_html_report(context: dict[str, Any], title: str, path: Path) -> None:
    """Write the page to `path`, from the `context` that `build_template_context` returns."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__, "templates"), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"default": pack_array, "separators": (",", ":")}
    environment.filters.update(format_count=format_count, format_number=_format_number)
    template = environment.get_template("report.html")
    path.write_text(
        template.render(context, title=title, version=__version__, read_asset=_read_asset), encoding="utf-8"
    )


def _read_asset(name: str) -> str:
    """Return the text of a script or style sheet in `templates`, without rendering it as a template."""
    return (files(__name__) / "templates" / name).read_text(encoding="utf-8")


def _format_number(value: float | None, format_spec: str = ",.0f") -> str:
    """Return `value` formatted by `format_spec`, or a dash if it is None or NaN."""
    return "\N{EN DASH}" if value is None or np.isnan(value) else format(value, format_spec)
