"""What a learner can click on. None of it holds up Run All."""

from typing import TYPE_CHECKING

if not TYPE_CHECKING:  # Version 1.0 had public names in a module of this name.
    from .. import __getattr__ as __getattr__
