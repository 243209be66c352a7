"""What is done to a ledger as a whole: copies, backups and the erasing of text."""
