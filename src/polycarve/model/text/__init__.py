"""Rule text. Here are the writers of its pieces, which messages, pictures and pages share."""

from polycarve.model.text.layout import format_net, text_lines
from polycarve.model.text.lines import WIDTH
from polycarve.model.text.phrases import (
    as_printed,
    condition_pieces,
    format_condition,
    format_conditions,
    format_input,
    format_outcome,
    format_rule,
)
from polycarve.model.text.spelling import (
    format_level,
    format_name,
    format_number,
    format_share,
    format_value,
)

__all__ = [
    "WIDTH",
    "as_printed",
    "condition_pieces",
    "format_condition",
    "format_conditions",
    "format_input",
    "format_level",
    "format_name",
    "format_net",
    "format_number",
    "format_outcome",
    "format_rule",
    "format_share",
    "format_value",
    "text_lines",
]
