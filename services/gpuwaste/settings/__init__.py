"""The operator's settings: `model` says what they hold, and `file` reads them."""

from gpuwaste.settings.file import SettingsFile, load_settings
from gpuwaste.settings.model import Settings

__all__ = ["Settings", "SettingsFile", "load_settings"]
