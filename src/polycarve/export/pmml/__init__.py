"""PMML 4.4, the XML format that scoring engines and other scorecard tools read."""
