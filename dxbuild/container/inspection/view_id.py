"""Turn PSV0's bit tables into which outputs depend on the view, and on which inputs."""

from collections.abc import Iterator
from typing import Any

from dxbuild.container.parts.pipeline import Element, Pipeline, Words, mask_words

_MAX_ROWS = 32  # Direct3D's limit
_Labels = dict[int, tuple[str, str]]


def dependencies(info: Pipeline) -> list[dict[str, Any]]:
    """Return, for each output that depends on anything, its components and the inputs that reach them."""
    inputs, patch = _labels(info.sig_input_elements), _labels(info.sig_patch_or_prim_elements)
    found = []
    for stream, vectors in enumerate(info.sig_output_vectors):
        maps = [(inputs, info.input_output_map[stream])]
        if stream == 0:
            maps.append((patch, info.patch_output_map))
        outputs = _labels(info.sig_output_elements, stream)
        for row in _rows(outputs, mask_words(vectors), info.output_vector_masks[stream], maps):
            found.append({"signature": "output", "stream": stream, **row})
    if info.shader_stage in ("Hull", "Mesh"):
        words = mask_words(info.sig_patch_const_or_prim_vectors or info.sig_prim_vectors)
        kind = "primitive" if info.shader_stage == "Mesh" else "patch constant"
        for row in _rows(
            patch, words, info.patch_or_prim_masks or info.primitive_masks, [(inputs, info.input_patch_map)]
        ):
            found.append({"signature": kind, "stream": 0, **row})
    return found


def _labels(elements: tuple[Element, ...], stream: int = 0) -> _Labels:
    """Name each scalar of the packed registers by its semantic, and its component of that semantic."""
    return {
        4 * (element.start_row + row) + element.start_col + column: (
            f"{element.semantic[:256]}{index or ''}",
            letter,
        )
        for element in elements
        if element.allocated and element.stream == stream
        for row, index in enumerate(element.indices)
        if element.start_row + row < _MAX_ROWS
        for column, letter in enumerate("xyzw"[: element.cols])
    }


def _rows(
    outputs: _Labels, words: int, view: Words, maps: list[tuple[_Labels, Words]]
) -> Iterator[dict[str, Any]]:
    groups: dict[tuple[str, bool, tuple[str, ...]], str] = {}
    for scalar, (semantic, letter) in sorted(outputs.items()):
        word, bit = divmod(scalar, 32)
        if word >= words:
            continue
        sources: list[str] = []
        for labels, table in maps:
            reaching: dict[str, str] = {}
            for source, mask in enumerate(table[word::words]):
                if mask >> bit & 1 and source in labels:
                    name, component = labels[source]
                    reaching[name] = reaching.get(name, "") + component
            sources += [f"{name}.{components}" for name, components in reaching.items()]
        key = semantic, word < len(view) and bool(view[word] >> bit & 1), tuple(sources)
        groups[key] = groups.get(key, "") + letter
    for (semantic, on_view, inputs), letters in groups.items():
        if on_view or inputs:
            yield {"output": f"{semantic}.{letters}", "view_id": on_view, "inputs": list(inputs)}
