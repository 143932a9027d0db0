import pytest

from dxbuild.ir.metadata import Global, Struct, read_metadata
from dxbuild.ir.module import load_module
from dxbuild.ir.symbols import read_symbols
from dxbuild.link.model.mangling import bare_name
from tests.tools import VECTORS

LIBRARIES = sorted((VECTORS / "signed").glob("lib_*.dxil"))
SOURCE = b"""
cbuffer C { float c; }; groupshared float tile[4]; static float scale = c * 2;
static const float table[2] = {1, 5};
float outside(float); Buffer<half4> texels;
[noinline] float inside(float x) { return outside(x) * scale; }
export float first(int i) { tile[i] = table[i]; return inside(i); }
export float narrow(float half_life) { return (min16float)half_life * (min16float)half_life; }
export float wide(float half_life) { return half_life + texels[0].x; }
float walk(int n) { float sum = 0; [loop] for (int i = 0; i < n; ++i) sum += sin(sum); return sum; }
export float inlines(int n) { return walk(n) + walk(n + 1); }
"""


@pytest.mark.parametrize("path", LIBRARIES, ids=lambda path: path.stem)
def test_the_call_graph_is_the_one_that_llvms_api_gives(path):
    module = load_module(path.read_bytes())
    expected = {
        function.name: {
            callee
            for block in function.blocks
            for instruction in block.instructions
            if instruction.opcode == "call"
            and not (callee := list(instruction.operands)[-1].name).startswith(("dx.op.", "llvm."))
        }
        for function in module.functions
        if not function.is_declaration
    }
    symbols = read_symbols(path.read_bytes())
    assert {name: set(function.calls) for name, function in symbols.functions.items()} == expected
    assert set(symbols.variables) == {each.name for each in module.global_variables} - {"llvm.global_ctors"}


def test_what_functions_touch(dxc):
    symbols = read_symbols(dxc.compile(SOURCE, ["-T", "lib_6_3"]).data)
    functions = {bare_name(name): function for name, function in symbols.functions.items()}
    variables = {bare_name(name): variable for name, variable in symbols.variables.items()}
    assert [functions[name].exported for name in ("first", "inside")] == [True, False]
    assert list(map(bare_name, functions["inside"].calls)) == ["outside"]
    assert functions["inlines"].calls == ()  # though its labels hold the mangled name of `walk`
    assert (functions["inside"].uses, functions["inside"].may_write) == (("scale",), frozenset())
    assert [symbols.functions[name].may_write for name in symbols.initialisers] == [{"scale"}]
    assert [functions[name].has_16_bit_values for name in ("narrow", "wide")] == [True, False]
    assert variables["tile"].groupshared and variables["tile"].array
    assert variables["table"].static and variables["table"].constant


def test_metadata():
    text = r"""
!dx.things = !{!0, !1}
!0 = !{i32 -1, i1 true, null, !"a, \22b\22", ptr @"\01?f@@YAXXZ", %"struct.W<float, 3>" undef, !2}
!1 = distinct !{!1, float 1.0}
!2 = !{[3 x i8] c"\00,\\"}
"""
    first = (-1, 1, None, 'a, "b"', Global("\1?f@@YAXXZ"), Struct("struct.W<float, 3>"), (b"\0,\\",))
    assert read_metadata(text) == {"dx.things": (first, ((), "float 1.0"))}
