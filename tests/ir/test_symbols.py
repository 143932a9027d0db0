import pytest

from dxbuild.ir.read import read_symbols
from dxbuild.ir.text import split
from dxbuild.link.model.mangling import bare_name
from dxbuild.link.model.rdat_symbols import imported_functions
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
def test_the_imports_are_those_that_dxc_lists(path):
    assert set(read_symbols(path.read_bytes()).imports) == set(imported_functions(path.read_bytes()))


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


def test_operands_are_split_outside_brackets_and_strings():
    text = '<2 x i32> <i32 1, i32 2>, !"a, b", %"struct.W<float, 3>" undef, { i8, i8 } zeroinitializer'
    assert len(split(text)) == 4
