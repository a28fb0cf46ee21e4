"""Where Einkorn keeps a user's files."""

import os
import sys
from pathlib import Path


def cache_folder() -> Path:
    system = os.environ.get("XDG_CACHE_HOME") or Path.home() / (
        "Library/Caches" if sys.platform == "darwin" else ".cache"
    )
    return Path(os.environ.get("EINKORN_CACHE") or Path(system, "einkorn"))
