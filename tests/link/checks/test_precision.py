"""`precise` stops at the edge of a library, where a direct compile would follow it."""

import pytest

from tests.link.workshop import DEBUG, PIXEL

LOOSE = "export float f(float x) { return x * x + sin(x); }"
PRECISE = "export float f(float x) { precise float r = x * x + sin(x); return r; }"


def libraries(shop, code, *others, flags=()):
    sources = [f"float f(float); {PIXEL} {{ {code} }}", *others]
    return [shop.library(f"l{n}", source, *flags) for n, source in enumerate(sources)]


@pytest.mark.parametrize("flags", [(), DEBUG])
def test_a_precise_value_must_come_from_a_precise_result(shop, flags):
    code = "precise float r = f(p.x * p.y); return r;"
    assert "fmul fast" not in shop.text(shop.compile(f"{LOOSE} {PIXEL} {{ {code} }}", "ps_6_6", *flags))
    wrong = libraries(shop, code, LOOSE, flags=flags)
    assert "fmul fast" in shop.text(shop.bare_output(wrong))
    assert shop.refusal(wrong).startswith("l1.hlsl: a precise value in 'main' comes from 'f(float)'")
    assert "fmul fast" not in shop.text(shop.output(libraries(shop, code, PRECISE, flags=flags)))


def test_the_function_at_fault_is_named_through_other_libraries(shop):
    passing = "float g(float); export float f(float x) { return g(x); }"
    wrong = libraries(shop, "precise float r = f(p.x); return r;", passing, LOOSE.replace("f(", "g("))
    assert "comes from 'g(float)'" in shop.refusal(wrong)


@pytest.mark.parametrize("flags", [(), DEBUG])
def test_an_imprecise_argument_of_precise_code_gets_a_warning(shop, flags):
    (warning,) = shop.link(libraries(shop, "return f(p.x * p.y);", PRECISE, flags=flags)).diagnostics
    assert (warning.severity, warning.file) == ("warning", "l0.hlsl")
    assert shop.output(libraries(shop, "precise float x = p.x * p.y; return f(x);", PRECISE, flags=flags))


@pytest.mark.parametrize(
    ("code", "other"),
    [
        ("precise float r = p.x * p.y; return r + f(p.x);", LOOSE),
        ("precise float r = f(p.x); return r;", "float4 k; export float f(float x) { return k[x > 0]; }"),
        ("return f(p.x) * p.y;", PRECISE),
        ("return f(p.x * p.y);", "export float f(float x) { return refract(x.xxx, x.xxx + 1, x).x; }"),
        ("return f(p.x * p.y);", "export float f(float x) { return fmod(x, 3) + x % 5; }"),
    ],
)
def test_precision_that_crosses_nothing_links_without_a_word(shop, code, other):
    assert shop.output(libraries(shop, code, other))
