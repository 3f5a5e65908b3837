"""An estimate as one HTML page that needs no other file, and runs no script."""

from collections import defaultdict
from pathlib import Path

import jinja2
from markupsafe import Markup

from npuport.estimate import summary, units
from npuport.estimate.memory import USES, DeviceMemory
from npuport.estimate.result import Estimate, Share
from npuport.language import language, tr
from npuport.report.escaping import visible

_FOLDER = Path(__file__).with_name("page")
_WIDTH, _HEIGHT = 1000, 240


def render_page(estimate: Estimate) -> bytes:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER),
        autoescape=True,
        finalize=lambda value: visible(value) if type(value) is str else value,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(size=units.size, duration=units.duration)
    inside: dict[str, list[Share]] = defaultdict(list)
    for share in estimate.by_module():
        inside[share.name.rpartition(".")[0]].append(share)
    page = environment.get_template("page.html.j2").render(
        estimate=estimate,
        timing=estimate.timing,
        summary=summary,
        tr=tr,
        lang=language(),
        place=units.place,
        fullest=max(estimate.memory, key=lambda memory: memory.needed, default=None),
        areas=_areas,
        inside=inside,
        total=sum(share.seconds for share in inside[""]) or 1,
        width=_WIDTH,
        height=_HEIGHT,
        style=Markup((_FOLDER / "page.css").read_text("utf-8")),
    )
    return page.encode()


def _areas(memory: DeviceMemory) -> dict[str, str]:
    """The outline of each use, stacked on those before it. The peak is at the top."""
    points = memory.timeline
    top = max(sum(point.parts.values()) for point in points) or 1
    areas = {}
    for count, use in reversed(list(enumerate(USES, start=1))):
        corners = [f"0,{_HEIGHT}"]
        for index, point in enumerate(points):
            y = _HEIGHT * (1 - sum(point.parts[below] for below in USES[:count]) / top)
            corners += [f"{_WIDTH * x / len(points):.1f},{y:.1f}" for x in (index, index + 1)]
        if any(point.parts[use] for point in points):
            areas[use] = " ".join([*corners, f"{_WIDTH},{_HEIGHT}"])
    return areas
