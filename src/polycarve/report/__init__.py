"""Pages that work offline: a model's report, and a tour of a table's projections."""

from polycarve.errors import require

require("jinja2", "plot")

from polycarve.report.page import Page  # noqa: E402
from polycarve.report.review import report  # noqa: E402
from polycarve.report.tour_page import tour  # noqa: E402

__all__ = ["Page", "report", "tour"]
