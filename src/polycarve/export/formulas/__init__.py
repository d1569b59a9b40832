"""What PMML and the workbook share: a net as named formulas, and the names of its outputs."""
