"""Moved to `dxbuild.engine.steps.linking.definers`."""

from dxbuild.engine.steps.linking.definers import Definers, functions_of

__all__ = ["Definers", "functions_of"]
