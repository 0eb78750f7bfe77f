"""Results for people: figures, tables, pages and plain text."""
