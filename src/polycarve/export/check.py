"""Run an export on its real engine, and compare it with the model row by row."""

from polycarve.export.c.targets import check_c
from polycarve.export.comparison import Check, Difference
from polycarve.export.onnx.runtime import check_onnx
from polycarve.export.optimisation.target import check_lp
from polycarve.export.sql.checking import check_sql
from polycarve.export.targets import check_export

__all__ = ["Check", "Difference", "check_c", "check_export", "check_lp", "check_onnx", "check_sql"]
