"""Where the records lie in a text file or a sheet: below titles, and above totals."""
