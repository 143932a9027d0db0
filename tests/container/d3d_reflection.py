"""DXC's own reflection (d3d12shader.h) as an oracle, and ours reduced to the same terms."""

import ctypes
from ctypes import byref, c_char_p, c_uint8, c_uint32, c_void_p
from math import prod

from dxbuild.dxc.com import Interface, guid
from dxbuild.dxc.library import UTILS

SHADER = guid("5a58797d-a72c-478d-8ba2-efc6b0efe88e")
LIBRARY = guid("8e349d19-54db-4a56-9dc9-119d87bdb804")
CREATE_REFLECTION = 13
STRUCT, OBJECT, STRUCTURED = 5, 4, 3
CLASSES = [
    "CBV",
    "SRV",
    "SRV",
    "Sampler",
    "UAV",
    "SRV",
    "UAV",
    "SRV",
    "UAV",
    "UAV",
    "UAV",
    "UAV",
    "SRV",
    "UAV",
]
ORDERS = {2: "row_major", 3: "column_major"}
DIMENSIONS = dict(enumerate(["Texture1D", "Texture1DArray", "Texture2D", "Texture2DArray", "Texture2DMS"], 2))
DIMENSIONS |= {7: "Texture2DMSArray", 8: "Texture3D", 9: "TextureCube", 10: "TextureCubeArray"}


def layout(names):
    """A structure of UINTs, in which `*name` is a pointer to text and `-name` a byte."""
    kinds = {"*": c_char_p, "-": c_uint8}
    fields = [(name.lstrip("*-"), kinds.get(name[0], c_uint32)) for name in names.split()]
    return type("Desc", (ctypes.Structure,), {"_fields_": [*fields, ("rest", c_uint8 * 256)]})


SHADER_DESC = layout("version *creator flags buffers bindings inputs outputs")
LIBRARY_DESC = layout("*creator flags functions")
FUNCTION_DESC = layout(
    f"version *creator flags buffers bindings {' '.join('abcdefghijklmnopqrstuvwx')} *name"
)
BINDING_DESC = layout("*name type register count flags returns dimension samples space")
BUFFER_DESC = layout("*name type variables size")
VARIABLE_DESC = layout("*name offset size flags")
TYPE_DESC = layout("kind type rows columns elements members offset *name")
PARAMETER_DESC = layout("*semantic index register system_value component -mask -usage stream")


def describe(owner, slot, kind, *arguments):
    described = kind()
    owner.call(slot, *arguments, byref(described))
    return described


def child(owner, slot, *arguments):
    return Interface(owner.raw(slot, c_void_p, *arguments))


def their_type(of, name, start):
    desc = describe(of, 0, TYPE_DESC)
    offset = start + desc.offset
    if desc.kind == OBJECT:
        return []
    if desc.kind == STRUCT:
        rows = [(name, offset, "struct", None, desc.elements)]
        for index in range(desc.members):
            rows += their_type(child(of, 1, index), f"{name}.{of.raw(3, c_char_p, index).decode()}", offset)
        return rows
    spelled = (desc.name or b"").decode().replace("dword", "uint")
    if desc.members:
        fields = (of.raw(3, c_char_p, index).decode() for index in range(desc.members))
        return [(f"{name.rpartition('.')[0]}.{field}", offset, "bits", None, 0) for field in fields]
    return [(name, offset, spelled, ORDERS.get(desc.kind), desc.elements)]


def our_type(member, name):
    spelled = "bits" if member.bit_width is not None else member.type if member.scalar else "struct"
    rows = [(name, member.offset, spelled, member.matrix_order, prod(member.array) if member.array else 0)]
    return rows + [row for each in member.members for row in our_type(each, f"{name}.{each.name}")]


def their_resources(owner, desc, buffer_slot, binding_slot, found):
    for index in range(desc.bindings):
        each = describe(owner, binding_slot, BINDING_DESC, index)
        shape = DIMENSIONS.get(each.dimension)
        found["bindings"].add(
            (
                each.name.decode(),
                CLASSES[each.type],
                each.space,
                each.register,
                each.count % 0xFFFFFFFF,
                shape,
            )
        )
    for index in range(desc.buffers):
        buffer = child(owner, buffer_slot, index)
        about, rows, sizes = describe(buffer, 0, BUFFER_DESC), [], []
        name = about.name.decode().replace("[0]", "")
        for number in range(about.variables):
            variable = child(buffer, 1, number)
            held = describe(variable, 0, VARIABLE_DESC)
            label = name if about.type == STRUCTURED else held.name.decode()
            typed = their_type(child(variable, 1), label, held.offset)
            if about.variables == 1 and typed and typed[0][4] == 1:
                typed[0] = (*typed[0][:4], 0)  # how DXC marks an array of constant buffers
            rows += typed
            sizes += [held.size] * bool(typed)
        found["buffers"][name] = about.size, sizes, rows


def theirs(dxc, data, *, library):
    """Raises ComError for what DXC cannot reflect."""
    found = {"bindings": set(), "buffers": {}}
    buffer = layout("*data *size encoding")(data, len(data), 0)
    with (
        dxc.create(UTILS) as utils,
        utils.get(CREATE_REFLECTION, byref(buffer), LIBRARY if library else SHADER) as top,
    ):
        if library:
            found["functions"] = {}
            for index in range(describe(top, 3, LIBRARY_DESC).functions):
                function = child(top, 4, index)
                desc = describe(function, 0, FUNCTION_DESC)
                their_resources(function, desc, 1, 3, found)
                used = (describe(function, 3, BINDING_DESC, number).name for number in range(desc.bindings))
                found["functions"][desc.name.decode()] = {name.decode() for name in used}
            return found
        desc = describe(top, 3, SHADER_DESC)
        their_resources(top, desc, 4, 6, found)
        for key, slot in (("inputs", 7), ("outputs", 8)):
            rows = (describe(top, slot, PARAMETER_DESC, index) for index in range(getattr(desc, key)))
            found[key] = sorted(
                (p.semantic.decode().upper(), p.index, p.register, p.mask, p.stream) for p in rows
            )
        threads = c_uint32(), c_uint32(), c_uint32()
        top.raw(20, c_uint32, *map(byref, threads))
        found["threads"] = tuple(count.value for count in threads)
    return found


def ours(reflection):
    def number(value):
        return 0xFFFFFFFF if value is None else value

    found, library = {"bindings": set(), "buffers": {}}, reflection.stage == "Library"
    used = {name for function in reflection.functions for name in function.resources}
    for each in reflection.bindings:
        if library and each.name not in used:
            continue
        name, shape = each.name or "", each.kind.removeprefix("Feedback")
        shape = shape if shape in DIMENSIONS.values() else None
        place = number(each.space), number(each.register), each.count or 0
        found["bindings"].add((name, each.register_class, *place, shape))
        # In a library, DXC looks an array of structured buffers up by the wrong name, and so omits it.
        if each.layout and not (library and each.kind == "StructuredBuffer" and each.count != 1):
            members = each.layout.members or ()
            rows = [row for member in members for row in our_type(member, member.name)]
            if len(members) == 1 and rows[0][4] == 1:
                rows[0] = (*rows[0][:4], 0)
            found["buffers"][name] = each.layout.size, [member.size for member in members], rows
    if library:
        found["functions"] = {
            function.mangled_name: set(function.resources) for function in reflection.functions
        }
        return found
    for key in ("inputs", "outputs"):
        found[key] = sorted(
            (
                p.semantic.upper(),
                p.index,
                number(p.register),
                sum(1 << "xyzw".index(c) for c in p.mask),
                p.stream,
            )
            for p in getattr(reflection, key)
        )
    found["threads"] = reflection.thread_group_size or (0, 0, 0)
    return found
