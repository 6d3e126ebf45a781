"""The operator's settings: `model` says what they hold, and `file` reads them."""

from gpuwaste.settings.file import load_settings
from gpuwaste.settings.model import Settings

__all__ = ["Settings", "load_settings"]
