"""Rule text. Here are the writers of its pieces, which messages, pictures and pages share."""

from polycarve.model.text.layout import WIDTH, format_net
from polycarve.model.text.spelling import (
    EPOCH,
    as_printed,
    format_condition,
    format_conditions,
    format_input,
    format_level,
    format_name,
    format_number,
    format_outcome,
    format_rule,
    format_share,
    format_support,
    format_value,
)

__all__ = [
    "EPOCH",
    "WIDTH",
    "as_printed",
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
    "format_support",
    "format_value",
]
