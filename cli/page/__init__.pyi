from .audit import Page as Page
from .audit import write_page as write_page
from .plan import write_plan_page as write_plan_page
