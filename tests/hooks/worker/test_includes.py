"""Reading depfiles, and finding the names that could shadow a header."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dxbuild.hooks.worker import includes


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("a.o: a.c \\\r\n b.h\r\n\r\nb.h:\r\n", ["a.c", "b.h"]),
        (r"C:\out\a.o: C:\my\ game\a.c \\server\b.h", [r"C:\my game\a.c", r"\\server\b.h"]),
        (r"C\:\\a.o: C\:\\a.c x\#$$.h", [r"C:\a.c", "x#$.h"]),
        ("# a: comment\na.o b.o : a.c\nb.o: a.c b.h", ["a.c", "b.h"]),
    ],
)
def test_depfiles_as_tools_write_them(text, names):
    assert includes.in_depfile(text) == names


@given(st.lists(st.text("ab/. #$:é", min_size=1), unique=True))
def test_escaped_names_come_back(names):
    escaped = (re.sub(r"([ #:])", r"\\\1", name).replace("$", "$$") for name in names)
    assert includes.in_depfile("out: " + " \\\n ".join(escaped)) == names


def test_a_header_may_be_shadowed_from_each_folder_that_is_searched():
    texts = {"src/a.c": b'#include "../up.h"', "lib/sub/k.h": b"", "up.h": b""}
    found = includes.shadows(texts, ["first", "lib"])
    assert {"src/sub/k.h", "first/sub/k.h", "first/../up.h"} <= set(found)
