"""Moved to `dxbuild.engine.steps.linking.advice`."""

from dxbuild.engine.steps.linking.advice import offer_source

__all__ = ["offer_source"]
