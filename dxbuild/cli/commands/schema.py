"""`dxbuild schema`."""

import argparse
import json
from typing import Any

import msgspec

from dxbuild.project.schema import TARGET_TABLES, Manifest, SourceTable


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Save it, and start dxbuild.toml with the line `#:schema ./dxbuild.schema.json`."


def run(args: argparse.Namespace) -> int:
    print(json.dumps(json_schema(), indent=2))
    return 0


def json_schema() -> dict[str, Any]:
    """Return the schema in draft 7, which all editors read."""
    _, definitions = msgspec.json.schema_components([Manifest], ref_template="#/definitions/{name}")
    # A table needs a source, unless the named values of an axis give one.
    for table in TARGET_TABLES.values():
        if issubclass(table, SourceTable):
            keys = ("source", "permutations", "axes")
            definitions[table.__name__]["anyOf"] = [{"required": [key]} for key in keys]
    top = _without_null(definitions.pop("Manifest"))
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        **top,
        "definitions": _without_null(definitions),
    }


def _without_null(schema: Any) -> Any:
    """TOML has no null, so an editor must not offer it."""
    if isinstance(schema, list):
        return [_without_null(item) for item in schema if item != {"type": "null"}]
    if isinstance(schema, dict):
        return {key: _without_null(value) for key, value in schema.items() if value is not None}
    return schema
