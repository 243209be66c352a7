"""The write rules of runs: opening, filling, sealing and retracting."""
