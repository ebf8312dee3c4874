"""The release, which model files record and workers compare."""

__version__ = "0.3.0.dev0"
