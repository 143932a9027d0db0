"""Add a local plugin to a test's project."""

from textwrap import dedent


def plugin_text(code):
    """Mark each function whose name starts with dxbuild_. The lines keep their numbers, from 2."""
    marks = [line.split("(")[0][4:] for line in dedent(code).splitlines() if line.startswith("def dxbuild_")]
    tail = "".join(f"\n{name} = dxbuild.hookimpl({name})" for name in marks)
    return f"import dxbuild\n{dedent(code).strip()}{tail}\n"


def add_plugin(project, code, options="", name="p", folder="tools"):
    project.write(f"{folder}/{name}.py", plugin_text(code))
    project.add(f'[plugin.{name}]\npath = "{folder}/{name}.py"\n{options}')


def edit_plugin(project, code):
    project.write("tools/p.py", plugin_text(code))
