"""The old place of `slicing.verdicts`."""

from dxbuild.engine.steps.slicing.verdicts import Verdicts

__all__ = ["Verdicts"]
