"""A page that is one file: templates, scripts and styles go in, and nothing is fetched."""

import os
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from polycarve import __version__
from polycarve.atomic import write_text
from polycarve.plot.canvas import counted
from polycarve.plot.palette import SHAPES


@dataclass(frozen=True, repr=False)
class Page:
    """A self-contained HTML page. A notebook displays it in a frame.

    Attributes
    ----------
    html : str
    """

    html: str

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page to a file."""
        write_text(path, self.html)

    def __repr__(self) -> str:
        return f"<Page of {len(self.html):,} characters; write it with .save(path)>"

    def _repr_html_(self) -> str:
        return (
            '<iframe sandbox="allow-scripts" allow="clipboard-write" title="polycarve" '
            f'style="width: 100%; height: 820px; border: 0" srcdoc="{escape(self.html)}"></iframe>'
        )


def _source(name: str) -> Markup:
    """Return one of our own scripts or styles, which no template engine should touch."""
    return Markup((files("polycarve.report") / "templates" / name).read_text(encoding="utf-8"))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("polycarve.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.globals.update(source=_source, shapes=SHAPES, version=__version__)
    environment.filters.update(count=counted)
    return environment


def render(template: str, **values: Any) -> Page:
    """Fill a template. Every value is escaped."""
    return Page(_environment().get_template(template).render(values))
