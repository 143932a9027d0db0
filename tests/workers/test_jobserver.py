import ctypes
import json
import os
import shlex
import subprocess
import sys
from contextlib import ExitStack

import pytest

from dxbuild.workers.jobserver import slot_of
from tests.projects import COMMAND, environment, pixel
from tests.tools import ROOT, need


class Fifo:
    """The pool of Make 4.4 and Ninja 1.13."""

    def __init__(self, folder, tokens):
        os.mkfifo(path := folder / "pool")
        self.pipe = os.open(path, os.O_RDWR | os.O_NONBLOCK)
        os.write(self.pipe, b"abcdef"[:tokens])
        self.flags = f" -j --jobserver-auth=8,9 --jobserver-auth=fifo:{path}"

    def drain(self):
        os.write(self.pipe, b"-")
        tokens = sorted(os.read(self.pipe, 99)[:-1])
        os.close(self.pipe)
        assert tokens == sorted(b"abcdef"[: len(tokens)])
        return len(tokens)


class Semaphore:
    def __init__(self, folder, tokens):
        name, self.kernel = f"dxbuild_test_{os.urandom(6).hex()}", ctypes.WinDLL("kernel32")
        self.kernel.CreateSemaphoreW.restype = ctypes.c_void_p
        self.handle = ctypes.c_void_p(self.kernel.CreateSemaphoreW(None, tokens, 9, name))
        self.flags = f" -j --jobserver-auth={name}"

    def drain(self):
        return sum(self.kernel.WaitForSingleObject(self.handle, 0) == 0 for _ in range(9))


Tokens = Semaphore if sys.platform == "win32" else Fifo


def slots_granted(makeflags, most=6):
    """Hold as many slots as can be had at once, then give them back."""
    slot = slot_of(makeflags)
    with ExitStack() as held:
        return sum(held.enter_context(slot(iter([True, False]).__next__)) for _ in range(most))


@pytest.mark.parametrize("tokens", [0, 2])
def test_a_client_has_one_slot_of_its_own_and_one_for_each_token(tmp_path, tokens):
    pool = Tokens(tmp_path, tokens)
    assert [slots_granted(pool.flags) for _ in range(2)] == [tokens + 1] * 2
    assert pool.drain() == tokens


@pytest.mark.parametrize("name", ["fifo:absent", "-2,-2", "98,99", "absent", "9" * 30 + ",1"])
def test_a_pool_that_cannot_be_reached_sets_no_limit(name):
    assert slots_granted(f"--jobserver-auth={name}") == 6


@pytest.mark.linux
def test_a_pipe_of_our_own_is_not_taken_for_makes():
    reader, writer = os.pipe()
    os.write(writer, b"x")
    assert slots_granted(f"--jobserver-auth={reader},{writer}") == 6
    os.close(reader)
    os.close(writer)


@pytest.mark.linux
@pytest.mark.parametrize(("mark", "slots"), [("+", "3"), ("", "6")])
def test_real_make(project, mark, slots):
    code = f"import os, {__name__} as t; print(t.slots_granted(os.environ['MAKEFLAGS']))"
    project.write("Makefile", f"all:\n\t@{mark}{shlex.join([sys.executable, '-c', code])}\n".encode())
    words = [need("make"), "-j3", "-f", project.root / "Makefile"]
    done = subprocess.run(words, cwd=ROOT, capture_output=True, text=True)
    # Make complains if a token is missing at the end. From 4.4 on, it shares its pool with every command.
    assert done.stderr == ""
    assert done.stdout.strip() in (slots, "3")


@pytest.mark.parametrize("tokens", [0, 2])
def test_a_build_stays_within_the_pool_and_returns_its_tokens(project, tmp_path, tokens):
    project.shader(
        "a", pixel("N") + "#if N == 7\n#error\n#endif\n", f"permutations = {{ N = {list(range(8))} }}"
    )
    pool = Tokens(tmp_path, tokens)
    done = subprocess.run(
        [*COMMAND, "--json", "--trace", "trace.json"],
        cwd=project.root,
        env=environment(MAKEFLAGS=pool.flags),
        input=b"",
        capture_output=True,
    )
    assert json.loads(done.stdout)["counts"]["compiled"] == 7
    assert pool.drain() == tokens
    events = json.loads((project.root / "trace.json").read_text())["traceEvents"]
    spans = [(event["ts"], event["ts"] + event["dur"]) for event in events if "dur" in event]
    assert 0 < max(sum(start < (a + b) / 2 < end for start, end in spans) for a, b in spans) <= tokens + 1
