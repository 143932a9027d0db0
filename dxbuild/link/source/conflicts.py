"""Find what two libraries have to agree on, and do not."""

from collections.abc import Hashable, Iterator

from dxbuild.diagnostics import Diagnostic
from dxbuild.hlsl import Kind, tokens_of
from dxbuild.link.checks.declarations import SHARE, differences
from dxbuild.link.model.program import refusal
from dxbuild.link.source.identity import Identity
from dxbuild.link.source.linkage import Export, Source, overload
from dxbuild.link.source.text.heads import compact
from dxbuild.link.source.text.unit import Item
from dxbuild.link.source.text.words import is_intrinsic


def conflicts(identity: Identity) -> list[Diagnostic]:
    found = [*_uniforms_and_state(identity), *_calls(identity), *_intrinsics(identity)]
    return list({problem.message: problem for problem in found}.values())


def _uniforms_and_state(identity: Identity) -> Iterator[Diagnostic]:
    """A resource is one thing by its name, and a variable that changes by its header."""
    first: dict[Hashable, tuple[Source, Item]] = {}
    for source, item in identity.selection.taken():
        if not item.names or not (item.is_uniform or item.holds_state):
            continue
        name, origin = item.names[0], None if item.is_uniform else identity.origin(source, item)
        owner, earlier = first.setdefault((item.declaration.scope, name, origin), (source, item))
        if identity.things[owner][name] == identity.things[source][name]:
            continue
        lines = _differences(identity, owner, source, name)
        if item.is_uniform:
            kind = "cbuffer" if item.kind is Kind.BUFFER else "global" if item.is_loose_global else "resource"
            kind = "subobject" if item.is_subobject else kind
            message = (
                f"the {kind} '{item.declaration.names[0]}' is not declared alike in {owner} and {source}"
            )
            yield refusal(message, source.library, f"{SHARE}; or rename one", lines)
        elif owner.reached.may_change(earlier) or source.reached.may_change(item):
            message = f"{owner} and {source} share the variable of '{name}', but do not declare it alike"
            yield refusal(message, source.library, "compile both with the same defines and flags", lines)


def _calls(identity: Identity) -> Iterator[Diagnostic]:
    for (caller, name), providers in identity.selection.calls.items():
        for prototype in caller.imports(name):
            for export in providers:
                if overload(export.item) == overload(prototype):
                    yield from _call(identity, caller, prototype, export)


def _call(identity: Identity, caller: Source, prototype: Item, export: Export) -> Iterator[Diagnostic]:
    callee, declared, defined = export.source, prototype.head, export.item.head._replace(name=export.name)
    if str(declared) != str(defined):
        message = f"{caller} declares '{export}' otherwise than {callee} defines it"
        lines = differences((caller.library.name, callee.library.name), [[str(declared)], [str(defined)]])
        yield refusal(message, caller.library, SHARE, lines)
    for name in declared.types:
        ours, theirs = (identity.things[source].get(name) for source in (caller, callee))
        if ours is not None and theirs is not None and ours != theirs and name in defined.types:
            kind = "struct" if name in caller.unit.structs else "type"
            yield refusal(
                f"the {kind} '{name}' is not declared alike in {caller} and {callee}",
                caller.library,
                SHARE,
                [f"it passes between them in {export}", *_differences(identity, caller, callee, name)],
            )


def _intrinsics(identity: Identity) -> Iterator[Diagnostic]:
    """An overload of an intrinsic cannot be renamed, so it must not attract another library's calls."""
    for source, item in identity.selection.taken():
        if not item.is_function or not is_intrinsic(name := item.names[0]):
            continue
        if not identity.is_shared_by_name(source, name) or source in identity.selection.linked.get(name, ()):
            continue
        if not source.unit.structs.isdisjoint(word for each in item.head.parameters for word in each.before):
            continue
        for other in identity.sources:
            same = (identity.key(other, each) for each in other.unit.named.get(name, ()))
            if name in other.reached.words and identity.key(source, item) not in same:
                message = (
                    f"{source} has its own '{item.head}', which would take calls of the intrinsic in {other}"
                )
                yield refusal(message, source.library, "rename it, or put it in a header that both include")


def _differences(identity: Identity, one: Source, other: Source, name: str) -> list[str]:
    """Show how `name` differs, or else the first thing that differs among those that it refers to."""
    pending, seen = [name], {name}
    for current in pending:
        texts = [_lines(source, current) for source in (one, other)]
        if texts[0] != texts[1]:
            shown = differences((one.library.name, other.library.name), texts)
            return shown if current == name else [f"it depends on '{current}'", *shown]
        methods = [each for each in one.reached.names if each.startswith(f"{current}.")]
        for used in (*(used for item in one.unit.named[current] for used in item.mentions), *methods):
            if used not in seen and identity.things[one].get(used) != identity.things[other].get(used):
                seen.add(used)
                pending.append(used)
    return [f"it depends on '{pending[-1]}', of which each library has its own"]


def _lines(source: Source, name: str) -> list[str]:
    lines: list[str] = []
    for item in source.unit.named.get(name, ()):
        if item.kind is Kind.FUNCTION:
            lines += filter(None, (compact(tokens_of(line)) for line in item.declaration.text.split("\n")))
        else:
            lines += item.lines
    return lines or ["(nothing of that name)"]
