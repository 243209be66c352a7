"""From files to runs: spool in parallel, check against the ledger, then write."""
