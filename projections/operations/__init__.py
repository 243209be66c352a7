"""Operations that need both layers: they write or check the ledger, then read its figures."""
