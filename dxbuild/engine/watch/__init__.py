"""Build again when files change."""
