"""Pure folds of events. The cache, the what-ifs and the receipt verifier all call these."""
