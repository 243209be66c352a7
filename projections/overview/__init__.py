"""All that the audit page shows, gathered at one head and cut down to size."""
