"""Builds that follow each other in one session, as a watcher's do."""

import json

import pytest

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
