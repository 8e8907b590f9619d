"""Full-text search of the notes, which needs no model or service. Start at `index.Index`."""
