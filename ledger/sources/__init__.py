"""Readers of harnesses' logs, one file a format."""

from .files import find_files
from .formats import FORMATS, read
from .opening import open_source
from .reader import Block, ReadOptions, Row, Source

__all__ = ["FORMATS", "Block", "ReadOptions", "Row", "Source", "find_files", "open_source", "read"]
