"""A net as formulas, for the targets that have no statements: SQL, spreadsheets and PMML."""
