"""A run as one HTML file, which needs no script and no network."""

import html
import re
from collections.abc import Mapping

from .markup import code
from .render import to_svg

_PAGE = """<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
body {{ font: 15px/1.5 system-ui, sans-serif; margin: 16px 24px; color: #222; background: white; }}
td, th {{ padding: 2px 16px 2px 0; }}
.picture {{ overflow: auto; max-height: 85vh; width: fit-content; max-width: 100%; }}
.picture > svg {{ display: block; max-width: none !important; }}
.lanes {{ position: sticky; top: 0; margin-bottom: -{strip}px; }}
@media print {{
  .picture {{ overflow: visible; max-height: none; }}
  .picture > svg {{ max-width: 100% !important; height: auto; }}
  .picture > .lanes {{ display: none; }}
}}
</style></head><body><h1>{title}</h1>
{body}
</body></html>
"""
_STRIP = 32  # Pixels at the top of a picture, which hold the names of its lanes.


def _scrolling(mermaid: str) -> str:
    """The picture at its own size, under a copy of its top that stays in view."""
    svg = to_svg(mermaid)
    if not (found := re.match(r'<svg id="(\w+)" width="(\S+)"', svg or "")):
        return code(mermaid)
    size = f'width="{found[2]}" height="{_STRIP}"'
    lanes = f'<svg class="lanes" aria-hidden="true" {size}><use href="#{found[1]}"/></svg>'
    return f'<div class="picture" tabindex="0">{lanes}{svg}</div>'


def page(title: str, mermaid: str, sections: Mapping[str, str]) -> str:
    """The picture, and then each piece of HTML under its heading."""
    parts = (f"<h2>{html.escape(name)}</h2>\n{body}" for name, body in sections.items() if body)
    body = "\n".join([_scrolling(mermaid), *parts])
    return _PAGE.format(title=html.escape(title), body=body, strip=_STRIP)
