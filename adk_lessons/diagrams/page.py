"""A run as one HTML file, which needs no script and no network."""

import html
import re
from collections.abc import Mapping, Sequence

from ..masking import HIDDEN
from .kinds import KINDS
from .markup import callout, code, details, escaped
from .render import to_svg

# The picture has no scroll box of its own: one would hide its end, with no sign that there is more.
_PAGE = """<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
body {{ font: 15px/1.5 system-ui, sans-serif; margin: 16px 24px; color: #222; background: white; }}
h1 {{ font-size: 24px; margin: 0 0 8px; }}
p {{ max-width: 900px; margin: 4px 0; }}
td, th {{ padding: 2px 16px 2px 0; }}
.picture {{ width: fit-content; margin-top: 16px; }}
.picture > svg {{ display: block; max-width: none !important; }}
.picture a tspan {{ text-decoration: underline; }}
.lanes {{ position: sticky; top: 0; margin-bottom: -{strip}px; }}
.request {{ max-width: 900px; padding: 12px 0; border-top: 1px solid #ccc; }}
.request:target {{ background: #f5f0fc; }}
@media print {{
  .picture > svg {{ max-width: 100% !important; height: auto; }}
  .picture > .lanes {{ display: none; }}
}}
</style></head><body><h1>{title}</h1>
{body}
</body></html>
"""
_STRIP = 32  # Pixels at the top of a picture, which hold the names of its lanes.
_MODEL_CALL_LABEL = re.compile(
    rf"<text [^>]*><tspan[^>]*>(\d+)\. {KINDS['model_call'].heading}[^<]*</tspan></text>"
)
_NO_PICTURE = (
    "This page has no picture, because the mmdr package was not installed where it was saved. "
    "The steps are listed below.\n"
    "To get a picture, install mmdr and save the page again. The browser edition of the course "
    "cannot install it. There, put the trace on the last line of a notebook cell to see it."
)
_MASKED = (
    f"{HIDDEN} replaces a value that looks like a secret, such as a password or a key. "
    "The run used the real value. Other secrets may not be hidden, so read this page before you "
    "share it."
)


def request_id(number: int | str) -> str:
    """The place in the page that has the request of the step with this number."""
    return f"request-{number}"


def _linked(label: re.Match[str]) -> str:
    return f'<a href="#{request_id(label[1])}">{label[0]}</a>'


def _picture(svg: str) -> str:
    """The picture at its own size, under a copy of its top that stays in view."""
    svg = _MODEL_CALL_LABEL.sub(_linked, svg)
    lanes = ""
    if found := re.match(r'<svg id="(\w+)" width="(\S+)"', svg):
        size = f'width="{found[2]}" height="{_STRIP}"'
        lanes = f'<svg class="lanes" aria-hidden="true" {size}><use href="#{found[1]}"/></svg>'
    return f'<div class="picture">{lanes}{svg}</div>'


def page(title: str, remarks: Sequence[str], mermaid: str, sections: Mapping[str, str]) -> str:
    """The remarks, the picture, and then each piece of HTML under its heading."""
    if svg := to_svg(mermaid):
        picture = _picture(svg)
    else:
        picture = callout(_NO_PICTURE).html + details("The diagram as Mermaid text", code(mermaid))
    parts = [f"<h2>{html.escape(name)}</h2>\n{body}" for name, body in sections.items() if body]
    if any(HIDDEN in part or "[key hidden]" in part for part in [*remarks, *parts]):
        remarks = [*remarks, _MASKED]
    paragraphs = [f"<p>{escaped(remark)}</p>" for remark in remarks]
    body = "\n".join([*paragraphs, picture, *parts])
    return _PAGE.format(title=html.escape(title), body=body, strip=_STRIP)
