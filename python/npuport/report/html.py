"""A review as one HTML page that needs no other file."""

import base64
import hashlib
from collections import Counter
from typing import get_args

import jinja2
from markupsafe import Markup

from npuport import __version__
from npuport.report import TEMPLATES, figures, verdict
from npuport.report.error_summary import error_summary
from npuport.report.escaping import visible_lines
from npuport.report.translations import messages, percent
from npuport.review.blocker_list import State
from npuport.review.result import ReviewResult
from npuport.scan import Category

_FOLDER = TEMPLATES / "html"


def render(outcome: ReviewResult) -> bytes:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER),
        autoescape=True,
        finalize=_shown,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(percent=percent, prose=_prose)
    script, style = ((_FOLDER / f"page.{kind}").read_text("utf-8") for kind in ("js", "css"))
    counts = Counter(
        (entry.blocker.category, entry.state) for entry in outcome.blocker_list.blockers
    )
    totals = Counter(entry.blocker.category for entry in outcome.blocker_list.blockers)
    run = outcome.verification
    page = environment.get_template("page.html.j2").render(
        t=messages(outcome.request.lang),
        lang=outcome.request.lang,
        outcome=outcome,
        verdict=verdict,
        run=run,
        version=__version__,
        categories=get_args(Category),
        states=get_args(State),
        counts=counts,
        totals=totals,
        error_summary=error_summary,
        side_by_side=figures.side_by_side,
        heat=figures.heat_map(run.differences, run.divergence) if run else None,
        shades=figures.SHADES,
        style=Markup(style),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return page.encode()


def _shown(value: object) -> object:
    return (
        visible_lines(value) if isinstance(value, str) and not isinstance(value, Markup) else value
    )


def _prose(text: str) -> Markup:
    """Text in which backticks mark code."""
    pieces = visible_lines(text).split("`")
    if len(pieces) % 2 == 0:
        return Markup.escape(visible_lines(text))
    return Markup("").join(
        Markup("<code>{}</code>").format(piece) if index % 2 else piece
        for index, piece in enumerate(pieces)
    )
