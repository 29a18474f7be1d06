"""From a page to HTML."""

from collections.abc import Sequence
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from pydantic import ValidationError

from farmfork_cloud.api.gate import MAX_UPLOAD_BYTES
from farmfork_cloud.console.blocks import Cell, Text
from farmfork_cloud.console.downloads import has_rows
from farmfork_cloud.console.forms import Form
from farmfork_cloud.console.frame import Block, MenuItem, Page, Section
from farmfork_cloud.console.view import View
from farmfork_protocols.errors import InputError, Unavailable

_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals["max_upload_mb"] = MAX_UPLOAD_BYTES // 10**6
_TEMPLATES.filters["kind"] = lambda block: type(block).__name__
_TEMPLATES.filters["cell"] = lambda cell: Cell(cell) if isinstance(cell, str) else cell
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}


class _Built(NamedTuple):
    section: Section
    blocks: Sequence[Block] | None  # None while it is still to be fetched
    has_csv: bool = False


def _build(view: View, section: Section) -> _Built:
    try:
        blocks = section.build()
    except (InputError, Unavailable, ValidationError) as error:
        # Alarms must still show when the series store is down, or a gateway has sent a malformed event.
        blocks = [Text(str(error), "bad")]
    allowed = [
        block for block in blocks if not isinstance(block, Form) or view.session.may(block.action.role)
    ]
    return _Built(section, allowed, has_rows(allowed))


def draw_sections(view: View, sections: Sequence[Section]) -> str:
    built = [_build(view, section) for section in sections]
    return _TEMPLATES.get_template("sections.html").render(view=view, sections=built)


def draw_page(view: View, page: Page, menu: Sequence[MenuItem]) -> str:
    """There is no menu before signing in."""
    built = [_Built(section, None) if section.slow else _build(view, section) for section in page.sections]
    return _TEMPLATES.get_template("page.html").render(view=view, page=page, menu=menu, sections=built)
