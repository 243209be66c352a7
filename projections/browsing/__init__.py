"""Looking around: runs, samples, conditions, scorers and events."""
