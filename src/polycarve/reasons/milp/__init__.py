"""Any net as a mixed-integer linear program. The searches and the exports share it."""
