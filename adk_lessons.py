"""The helpers package under a second name, for a project that has a `helpers` of its own."""

import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from helpers import *  # noqa: F403
else:  # Found by its path: the name `helpers` must stay free for the project's own module.
    spec = spec_from_file_location(__name__, Path(__file__).with_name("helpers") / "__init__.py")
    sys.modules[__name__] = package = module_from_spec(spec)
    spec.loader.exec_module(package)
