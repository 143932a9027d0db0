"""Edit a linked container's modules as text, with DXC's own disassembler and assembler.

Today's LLVM cannot write bitcode that Direct3D reads, and the assembler also rebuilds the parts that are
derived from the module. An edit that does not find what it is to change raises DxbuildError.
"""

import re
from collections.abc import Callable, Sequence
from ctypes import c_wchar_p

from dxbuild.container import Container
from dxbuild.dxc.com import ComError, guid
from dxbuild.dxc.library import Dxc, Outcome
from dxbuild.errors import DxbuildError
from dxbuild.ir.text import GLOBAL, escape, name_of, split

_OPTIMISER = guid("ae2cd79f-cc22-453f-9b6b-b124e7a5204c"), guid("25740e2e-9cba-401b-9119-4fb42f39f270")
# With debug information a listing has megabytes. A search for a line feed is quicker than for `^`.
_ENTRY = re.compile(
    r'(\n!\d+ = !\{(?:null|.*\* @.*), !("[^"]*"), (?:null|!\d+), (?:null|!\d+), )(null|!\d+)\}$', re.M
)
_FUNCTION = r"^(define .*\n(?:\S+:.*\n)?)((?:.*\n)*?\})$"  # to its first label, and its body
_STRUCT = re.compile(r'^(%(?:"[^"]*"|[-\w$.]+)) = type (.*)', re.M)
_DERIVED_PARTS = ("SFI0", "ISG1", "RDAT", "PSV0", "HASH", "DXIL")


class Assembly:
    """One module as DXC prints it. `part` is DXIL, ILDB or STAT."""

    def __init__(self, dxc: Dxc, part: str, program: bytes) -> None:
        self._dxc, self.part = dxc, part
        # Alone and under this name, the module is neither passed over for ILDB nor annotated from STAT.
        self._read(_result(dxc.disassemble(Container([("DXIL", program)]).to_bytes())))

    def _read(self, text: bytes) -> None:
        self.text = text.rstrip(b"\0").decode(errors="surrogateescape").replace("\r\n", "\n")
        self._next = self.text.count("\n!")  # nodes are printed one to a line, and numbered from 0

    def assemble(self) -> Container:
        return Container.parse(_result(self._dxc.assemble(self.text.encode(errors="surrogateescape"))))

    @property
    def has_code(self) -> bool:
        return self.part != "STAT"

    def replace(self, pattern: str, new: str | Callable[[re.Match[str]], str], what: str) -> None:
        """Replace each match of `pattern`, which stands for `what`. There must be one."""
        self.text, count = re.subn(pattern, new, self.text, flags=re.M)
        if not count:
            raise unmatched(what)

    def edit_functions(self, change: Callable[[str], tuple[list[str], str]]) -> None:
        """`change` takes a function's body, and returns `alloca`s to put before it and the new body."""

        def changed(function: re.Match[str]) -> str:
            slots, body = change(function[2])
            return function[1] + "".join(f"  {slot}\n" for slot in slots) + body

        if self.has_code:
            self.replace(_FUNCTION, changed, "any function")

    def optimise(self, *passes: str) -> None:
        """Run passes of DXC's LLVM, through `IDxcOptimizer::RunOptimizer`."""
        if not self.has_code:
            return
        options = (c_wchar_p * (len(passes) + 1))(*passes, "-S")
        try:
            with (
                self._dxc.create(_OPTIMISER) as optimiser,
                self._dxc.blob(self.text.encode(errors="surrogateescape")) as module,
                optimiser.get(5, module, options, len(options), None) as printed,
            ):
                self._read(printed.content())
        except ComError as error:
            _result(Outcome(False, b"", str(error)))

    def node(self, *operands: str) -> str:
        """Add a metadata node, and return the way to refer to it."""
        return self.special_node(f"!{{{', '.join(operands)}}}")

    def special_node(self, text: str) -> str:
        name, self._next = f"!{self._next}", self._next + 1
        self.text += f"\n{name} = {text}"
        return name

    def bytes_node(self, data: bytes) -> str:
        return self.node(f'[{len(data)} x i8] c"{escape(data)}"')

    def name_nodes(self, name: str, nodes: Sequence[str]) -> None:
        self.text += f"\n!{name} = !{{{', '.join(nodes)}}}"

    def structs(self) -> dict[str, tuple[str, int]]:
        """Return how the text spells each struct's name, and how many members it has."""
        found = _STRUCT.findall(self.text)
        return {
            name_of(token[1:]): (token, len(split(body.removeprefix("{").removesuffix("}"))))
            for token, body in found
        }

    def set_layout(self, layout: str) -> None:
        if "\ntarget datalayout" not in self.text:
            self.text = f'\ntarget datalayout = "{layout}"\n{self.text}'

    def change_property(self, entry: str, tag: int, change: Callable[[str | None], str]) -> None:
        """Set a property of the entry point `entry`. A library's own properties go by the name ""."""
        for record in _ENTRY.finditer(self.text):
            if name_of(record[2]) == entry:
                listed = re.search(rf"\n{record[3]} = !\{{(.*)\}}$", self.text, re.M)
                items = split(listed[1]) if listed else []
                values = {
                    int(key.split()[1]): value for key, value in zip(items[::2], items[1::2], strict=True)
                }
                values[tag] = change(values.get(tag))
                # Equal lists are shared, so the entry gets one of its own. The order of the others matters.
                tags = sorted(values, key=lambda key: key != 0)
                node = self.node(*(f"i32 {key}, {values[key]}" for key in tags))
                self.text = f"{self.text[: record.start()]}{record[1]}{node}}}{self.text[record.end() :]}"
                return
        raise unmatched(f"the entry point '{entry}'")

    def rename_entry(self, old: str, new: str) -> None:
        self.replace(_ENTRY.pattern, lambda found: found[0].replace(found[2], f'"{new}"'), "the entry point")
        # Strings, which may hold source text, are matched only to be stepped over.
        self.text = re.sub(
            rf'{GLOBAL}|"[^"]*"|^;.*',
            lambda found: f"@{new}" if found[1] and name_of(found[1]) == old else found[0],
            self.text,
            flags=re.M,
        )


Edit = Callable[[Assembly], None]


def rewrite(dxc: Dxc, container: Container, edits: Sequence[Edit], *, only: str = "") -> None:
    """Apply `edits` to each module in `container`, or to `only` one. It then needs validating."""
    hashes_source = container.get("HASH", b"\0")[0] == 1
    for part in [only] if only else [part for part in ("DXIL", "ILDB", "STAT") if part in container]:
        assembly = Assembly(dxc, part, container[part])
        for edit in edits:
            edit(assembly)
        built = assembly.assemble()
        container[part] = built["ILDB" if part == "ILDB" else "DXIL"]
        taken = _DERIVED_PARTS if part == "DXIL" else ("HASH",) if part == "ILDB" and hashes_source else ()
        container.update({name: built[name] for name in taken if name in built and name in container})
    if "ILDN" in container and "HASH" in container:
        # The debug name is the hash in hexadecimal, so its length stays.
        name = container["HASH"][4:].hex().encode()
        container["ILDN"] = container["ILDN"][:4] + name + container["ILDN"][4 + len(name) :]


def unmatched(what: str) -> DxbuildError:
    return DxbuildError(f"dxbuild has to change {what} in DXC's listing, and does not find it there")


def _result(outcome: Outcome) -> bytes:
    if not outcome.ok:
        message = f"DXC could not rebuild the linked module: {outcome.log.strip()}"
        raise DxbuildError(message)
    return outcome.data
