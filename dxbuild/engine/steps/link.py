"""Moved to `dxbuild.engine.steps.linking.step`."""

from dxbuild.engine.steps.linking.step import produce, signature

__all__ = ["produce", "signature"]
