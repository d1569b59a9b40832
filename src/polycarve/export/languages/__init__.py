"""General-purpose languages: each is a table of syntax, a frame round the rules, and a runner."""
