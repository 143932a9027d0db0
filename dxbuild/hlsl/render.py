"""Put declarations together again, as a text that names their own files and lines."""

from collections.abc import Container, Iterable, Iterator

from dxbuild.hlsl.declarations import Declaration
from dxbuild.hlsl.tokens import encode, write_mark


def render(declarations: Iterable[Declaration], without: Container[Declaration] = ()) -> bytes:
    """Return the text of `declarations`, each in its namespaces. Leave out all in `without`, members too."""
    lines: list[str] = []
    scope: tuple[str, ...] = ()
    for declaration in declarations:
        if declaration in without:
            continue
        if declaration.scope != scope:
            lines.append("}" * len(scope) + "".join(f"namespace {name} {{" for name in declaration.scope))
            scope = declaration.scope
        lines += _lines(declaration, without)
    return encode("\n".join([*lines, "}" * len(scope), ""]))


def _lines(declaration: Declaration, without: Container[Declaration]) -> Iterator[str]:
    yield write_mark(declaration.file, declaration.line)
    if not any(member in without for member in declaration.members):
        yield declaration.text
        return
    yield declaration.opening
    for member in declaration.members:
        if member not in without:
            yield from _lines(member, without)
    yield declaration.closing
