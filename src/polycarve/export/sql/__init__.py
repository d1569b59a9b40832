"""SQL for eight databases, from one writer and a table of dialects."""
