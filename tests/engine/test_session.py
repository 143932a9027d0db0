"""Builds that follow each other in one session, as a watcher's do."""

import json

import pytest

from dxbuild.engine.build import Listener
from dxbuild.engine.options import Options
from dxbuild.engine.session import Session
from dxbuild.report import Report
from tests.hooks.writing import add_plugin
from tests.projects import pixel


@pytest.fixture
def session():
    with Session(Options(jobs=1), traces=True) as session:
        yield session


def test_an_error_stays_without_a_compile_until_its_inputs_change(project, session):
    project.shader("bad", pixel("K", "k.h"))
    project.shader("good")
    workspace = project.load()
    session.build(workspace)

    def save(name, text):
        result = session.build(workspace, changed=workspace.files.refresh([str(project.write(name, text))]))
        report = result.report
        return report.counts.failed, len(report.diagnostics), {span.label for span in result.spans}

    assert save("good.hlsl", pixel(2)) == (1, 1, {"good"})
    assert save("good.hlsl", pixel(3)) == (1, 1, {"good"})
    assert save("k.h", "#define K 1") == (0, 0, {"bad"})


def test_plugins_hear_of_what_a_superseded_build_wrote(project, session, capsys):
    project.shader("a")
    code = "def dxbuild_build_finished(report): print([int(output.changed) for output in report.outputs])"
    add_plugin(project, code)
    workspace = project.load()
    first = session.build(workspace).report
    for superseded in (None, first, Report(False, written=[first.outputs[0].path])):
        session.build(workspace, changed=set(), superseded=superseded)
    assert list(map(json.loads, capsys.readouterr().err.split())) == [[1], [0], [1], [1]]


class Saves(Listener):
    """Saves files in mid-build: each once that many steps have ended."""

    def __init__(self, project, saves):
        self.project, self.saves, self.ended = project, saves, []

    def progress(self, build):
        if due := [after for after in self.saves if after <= len(self.ended)]:
            path = self.project.write(*self.saves.pop(due[0]))
            self.ended.append(f"saved {path.name}")
            self.session.outdate(build.workspace.files.refresh([str(path)]))

    def finished(self, build, step):
        self.ended.append(step.target.name)
        build.wake()


def test_a_save_in_mid_build_goes_first_and_repeats_no_other_work(project):
    project.write("k.h", "#define K 1")
    for number in range(40):
        project.shader(f"s{number}", pixel(f"K * 100 + {number}", "k.h"))
    project.shader("sky", pixel("K", "k.h"))
    listener = Saves(project, {})
    with Session(Options(jobs=1), listener, traces=True) as listener.session:
        workspace = project.load()
        listener.session.build(workspace)
        listener.ended, listener.saves = [], {1: ("sky.hlsl", pixel(7))}
        changed = workspace.files.refresh([str(project.write("k.h", "#define K 2"))])
        result = listener.session.build(workspace, changed=changed)
    assert result.report.ok
    # It was last in line. The worker ends a few others while the main thread takes the save in.
    assert 0 < listener.ended[listener.ended.index("saved sky.hlsl") :].index("sky") <= 20
    others = [span.label for span in result.spans if span.kind == "compile" and span.label != "sky"]
    assert sorted(others) == sorted(f"s{number}" for number in range(40))
    assert not project.build().ran


def test_a_step_cannot_overwrite_the_file_of_one_that_stayed_good(project, session):
    project.shader("a")
    project.shader("b")
    add_plugin(project, "def dxbuild_output_ready(data, step): step.emit('shared.bin', data)")
    workspace = project.load()
    assert session.build(workspace).report.ok

    def save(name, value):
        changed = workspace.files.refresh([str(project.write(name, pixel(value)))])
        return session.build(workspace, changed=changed).report

    assert "with other content" in save("b.hlsl", 2).diagnostics[0].message
    assert save("a.hlsl", 2).ok
