"""A simulated curriculum, recorded through the public API: `run_demo()`."""

from .story import Demo, run_demo

__all__ = ["Demo", "run_demo"]
