"""The release, which model files record and workers compare."""

__version__ = "0.2.0.dev0"
