"""Why a healthy number may disagree with users, and whether each check is alive."""
