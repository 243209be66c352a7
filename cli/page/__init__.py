"""Self-contained HTML pages: `write_page` for a ledger, and `write_plan_page` for a plan."""

from .audit import Page, write_page
from .plan import write_plan_page

__all__ = ["Page", "write_page", "write_plan_page"]
