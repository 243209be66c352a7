"""The disposable SQLite file that holds the folds' results, and follows the ledger."""
