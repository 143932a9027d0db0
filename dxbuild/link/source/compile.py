"""Compile a link's merged source, and give the result the interface that DXC's linker would."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from dxbuild.container import Container, edit, sign
from dxbuild.container.reflection import Binding
from dxbuild.diagnostics import Diagnostic
from dxbuild.dxc.compilation import Compilation
from dxbuild.dxc.library import Dxc, Outcome
from dxbuild.files.inputs import File
from dxbuild.hlsl import Kind
from dxbuild.ir.text import name_of
from dxbuild.link.checks.registers import unbound
from dxbuild.link.exports import patterns
from dxbuild.link.link_map import bindings_of
from dxbuild.link.mends.module_text import Assembly, rewrite
from dxbuild.link.model import flags as link_flags
from dxbuild.link.model.mangling import bare_name, declaration, prototype, signature
from dxbuild.link.model.profiles import OFFLINE, Profile
from dxbuild.link.model.program import refusal
from dxbuild.link.model.rdat_symbols import imported_functions
from dxbuild.link.request import Library, Linked, LinkRequest
from dxbuild.link.source import debug_info, registers
from dxbuild.link.source.link_map import describe
from dxbuild.link.source.linkage import RefusedError
from dxbuild.link.source.merge import Merged, merge

_MAIN_FILE = "(linked).hlsl"
_ROOT_MACRO = "DXBUILD_ROOT_SIGNATURE"
_UNDEFINED = re.compile(r"External function used in non-library profile: (\S+)")
_TABLES = ("import_binding_table", "binding_table_define")


def link_from_source(
    dxc: Dxc, request: LinkRequest, profile: Profile, libraries: Sequence[Library]
) -> Linked:
    """Raises DxbuildError."""
    try:
        return _SourceLink(dxc, request, profile, merge(dxc, request, profile, libraries)).run()
    except RefusedError as refused:
        return Linked(None, tuple(refused.problems), undefined=tuple(refused.undefined))


class _SourceLink:
    """The compile of one merged source."""

    def __init__(self, dxc: Dxc, request: LinkRequest, profile: Profile, merged: Merged) -> None:
        self._dxc, self._request, self._profile, self._merged = dxc, request, profile, merged
        self._options = link_flags.Options(request.flags)
        self._flags = link_flags.Options([word for option in merged.flags for word in option])
        self._libraries = [source.library for source in merged.linkage.sources]
        self._files = dict(file for library in self._libraries for file in library.files)
        self._true_names = {
            new: old for names in merged.identity.new_names.values() for old, new in names.items()
        }
        self._spirv = "spirv" in self._options
        self._full_debug = "Zi" in self._options and not self._spirv
        self._macros = b"".join(dict.fromkeys(library.macros for library in self._libraries))
        self._text = merged.text + (self._macros if "binding-table-define" in self._flags else b"")
        self._diagnostics: list[Diagnostic] = []

    def run(self) -> Linked:
        if self._options.root_macro and not self._profile.is_library and not self._spirv:
            text = self._options.root_signature([self._merged.roots[0].source.library, *self._libraries])
            self._text += f"#define {_ROOT_MACRO} {text}\n".encode()
        outcome = self._compile(self._arguments())
        if self._spirv:
            link_map = describe(self._request, self._merged, None, []) if self._request.link_map else ""
            return Linked(outcome.data, tuple(self._diagnostics), link_map=link_map)
        automatic = [each for each in bindings_of(Container.parse(outcome.data)) if self._is_automatic(each)]
        if self._profile.is_library:
            self._check_imports(outcome.data)
        else:
            outcome = self._with_registers_by_name(outcome, automatic)
        return self._finish(outcome, [self._shown(each.name or "") for each in automatic])

    def _arguments(self, without: Sequence[str] = ()) -> list[str]:
        arguments = ["-T", str(self._profile)]
        # Reflection and debug information are needed first, and `_finish` strips them.
        later = (
            "Qstrip_reflect",
            "rootsig_define",
            *(("Qstrip_debug",) if self._full_debug else ()),
            *without,
        )
        for option in self._merged.flags:
            arguments += () if link_flags.name_of(option) in later else option
        if self._full_debug:
            arguments += ["-Qembed_debug", "-Qsource_in_debug_module"]
        if self._profile.is_library:
            # As the linker's output, it may go into another link.
            arguments += ["-default-linkage", "internal", "-opt-disable", "sink"]
            arguments += (
                [] if "Qstrip_reflect" in self._options or self._spirv else ["-Qkeep_reflect_in_dxil"]
            )
        else:
            arguments += ["-E", self._merged.roots[0].name]
            arguments += (
                ["-rootsig-define", _ROOT_MACRO] if self._options.root_macro and not self._spirv else []
            )
        return arguments

    def _compile(self, arguments: Sequence[str], table: bytes = b"") -> Outcome:
        files = self._files | {_MAIN_FILE: self._text, registers.TABLE_FILE: table}
        unit = Compilation(
            self._dxc,
            _MAIN_FILE,
            arguments,
            lambda name: File(name, b"", files[name]) if name in files else None,
        )
        problems: list[Diagnostic] = []
        if self._profile.is_library and self._request.exports is not None:
            from dxbuild.link.exports.compile import compile_with_exports

            outcome, problems = compile_with_exports(unit.run, self._request.exports)
        else:
            outcome = unit.run()
        if undefined := [name_of(f'"{name}"') for name in _UNDEFINED.findall(outcome.log)]:
            raise self._undefined(undefined)
        self._diagnostics = problems or list(map(self._in_true_names, unit.diagnostics(outcome)))
        if not outcome.ok or any(found.severity == "error" for found in self._diagnostics):
            raise RefusedError(self._diagnostics)
        return outcome

    def _shown(self, text: str) -> str:
        for new in sorted(self._true_names, key=len, reverse=True):
            text = text.replace(new, self._true_names[new]) if "__" in new else text
        return text

    def _in_true_names(self, found: Diagnostic) -> Diagnostic:
        if found.file == _MAIN_FILE:
            found = replace(found, file=None, line=None, column=None)
        return replace(
            found, message=self._shown(found.message), notes=tuple(map(self._in_true_names, found.notes))
        )

    def _check_imports(self, library: bytes) -> None:
        def is_allowed(name: str) -> bool:
            listed = any(patterns.match(pattern, name) is not None for pattern in self._request.imports)
            return listed and bare_name(name) not in self._true_names

        if undefined := [name for name in imported_functions(library) if not is_allowed(name)]:
            raise self._undefined(undefined)

    def _undefined(self, symbols: Sequence[str]) -> RefusedError:
        names = [self._shown(symbol) for symbol in dict.fromkeys(symbols)]
        return RefusedError([self._explain_undefined(name) for name in names], names)

    def _explain_undefined(self, symbol: str) -> Diagnostic:
        name = bare_name(symbol)
        callers = [source for source, called in self._merged.identity.selection.calls if called == name]
        near = [each for each in self._merged.linkage.exports if each.name.casefold() == name.casefold()]
        lines = [f"{source} calls {declaration(symbol)}" for source in callers]
        lines += [f"{export.source} defines {export}" for export in near]
        remedy = "mark its definition `export`, and add that library to `libraries`"
        if near:
            remedy = "make the declaration and the definition agree, best through a shared header"
        elif self._profile.is_library:
            remedy += f'; or, if the runtime will supply it, set imports = ["{prototype(symbol).name}"]'
        place = callers[0].library if callers else None
        return refusal(f"undefined function '{signature(symbol)}'", place, remedy, lines)

    def _is_automatic(self, binding: Binding) -> bool:
        variable = (binding.name or "").partition(".")[0].rpartition("::")[2]
        if any(
            re.search(rf'(?m)(?:^|[";])\s*{re.escape(variable)}\s*"?,'.encode(), table)
            for table in self._tables()
        ):
            return False
        for source, item in self._merged.identity.selection.taken():
            if item.is_uniform and (item.kind is not Kind.BUFFER or binding.kind in ("CBuffer", "TBuffer")):
                own = item.declaration.names[0]
                if variable == (
                    own if item.kind is Kind.BUFFER else self._merged.identity.new_names[source].get(own, own)
                ):
                    return not registers.has_register(item.declaration, binding)
        return True

    def _tables(self) -> Iterator[bytes]:
        """Yield the binding tables that the flags name."""
        yield self._files.get(self._flags.value("import-binding-table"), b"")
        yield self._macros if "binding-table-define" in self._flags else b""

    def _with_registers_by_name(self, outcome: Outcome, automatic: Sequence[Binding]) -> Outcome:
        bindings = bindings_of(Container.parse(outcome.data)) if automatic else []
        wanted = registers.in_name_order(bindings, automatic, self._shown)
        if all(wanted[each.name or "", each.register_class] == each.register for each in automatic):
            return outcome
        arguments = [*self._arguments(without=_TABLES), "-import-binding-table", registers.TABLE_FILE]
        return self._compile(arguments, registers.table(bindings, wanted))

    def _finish(self, outcome: Outcome, automatic: Sequence[str]) -> Linked:
        container, request, options = Container.parse(outcome.data), self._request, self._options
        if seen := self._renamed_in_reflection():
            rewrite(self._dxc, container, [partial(_restore_names, seen)])
            validated = self._dxc.validate(container.to_bytes())
            if not validated.ok and self._profile.minor != OFFLINE:
                raise RefusedError([refusal(validated.log, None, f"rename one '{min(seen.values())}'")])
        self._diagnostics += unbound(container, self._profile)
        pdb = outcome.pdb
        if self._full_debug:
            assembly = Assembly(self._dxc, "ILDB", container["ILDB"])
            debug_info.relocate(debug_info.places_of(self._text), self._files.items(), assembly)
            container["ILDB"] = assembly.assemble()["ILDB"]
            pdb = debug_info.pdb_of(debug_info.debug_container(container))
            if not options.embeds_debug(library=self._profile.is_library):
                del container["ILDB"]
        link_map = describe(request, self._merged, container, automatic) if request.link_map else ""
        if "Qstrip_reflect" in options:
            container.pop("STAT", None)
        data = container.to_bytes()
        data = data if self._profile.minor == OFFLINE or "Vd" in options else sign(data, like=outcome.data)
        return Linked(data, tuple(self._diagnostics), edit.debug_name(container) or "", pdb, link_map)

    def _renamed_in_reflection(self) -> dict[str, str]:
        identity = self._merged.identity
        return {
            new: old
            for source, names in identity.new_names.items()
            for old, new in names.items()
            if any(item.is_uniform or item.kind is Kind.STRUCT for item in source.unit.named[old])
        }


def _restore_names(true_names: dict[str, str], assembly: Assembly) -> None:
    """Undo the renaming of resources, members and structs. A struct is numbered instead, as by the linker."""
    numbers = {new: number for number, new in enumerate(true_names, 1000)}
    renamed = re.compile("|".join(map(re.escape, sorted(true_names, key=len, reverse=True))))

    def restored(token: re.Match[str]) -> str:
        text, found = token[0], renamed.search(token[0])
        if found is None:
            return text
        text = renamed.sub(lambda name: true_names[name[0]], text)
        if not re.match(r'%"?(?:hostlayout\.)?(?:struct|class)\.', text):
            return token[0] if text[0] == "%" else text
        return f'{text[:-1]}.{numbers[found[0]]}"' if text.endswith('"') else f"{text}.{numbers[found[0]]}"

    assembly.replace(r'[%!@]"[^"]*"|%[-\w$.]+', restored, "any name")
