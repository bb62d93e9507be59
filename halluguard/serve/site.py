"""The playground and the API reference. Both are made of the files in `pages`, and nothing else."""

from pathlib import Path
from typing import Any

import jinja2
from fastapi import FastAPI
from starlette.responses import HTMLResponse
from starlette.staticfiles import StaticFiles

_PAGES = Path(__file__).parent / "pages"
_POLICY = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"


def add_pages(app: FastAPI, *, needs_key: bool) -> None:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_PAGES), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )

    def page(name: str, **values: Any) -> HTMLResponse:
        html = templates.get_template(name).render(needs_key=needs_key, **values)
        return HTMLResponse(html, headers={"Content-Security-Policy": _POLICY})

    @app.get("/", include_in_schema=False)
    async def playground() -> HTMLResponse:
        return page("playground.html")

    @app.get("/docs", include_in_schema=False)
    async def reference() -> HTMLResponse:
        return page("reference.html", api=app.openapi())

    app.mount("/assets", StaticFiles(directory=_PAGES / "assets"))
