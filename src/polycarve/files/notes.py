"""The category of the reader's notes, under its documented name."""

from polycarve.tables.notes import TableNote

__all__ = ["TableNote"]
