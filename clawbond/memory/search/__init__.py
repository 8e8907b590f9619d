"""Full-text search of the notes, with no model or service. Start at `index.Index`."""
