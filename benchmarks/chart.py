"""Draw pairs of times as an SVG bar chart. Each pair is scaled to its longer bar."""

from html import escape
from pathlib import Path

WIDTH, LEFT, BARS, ROW = 720, 16, 520, 66


def write_chart(path, rows):
    height = ROW * len(rows) + 16
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}" '
        'font-family="sans-serif" font-size="13" fill="#1f2328">',
        f'<rect width="{WIDTH}" height="{height}" rx="6" fill="#fff"/>',
    ]
    for index, (name, ours, theirs) in enumerate(rows):
        top, peer = 24 + ROW * index, "ShaderMake" if "ShaderMake" in name else "Ninja"
        parts.append(f'<text x="{LEFT}" y="{top}" font-weight="bold">{escape(name)}</text>')
        for y, tool, seconds, colour in (
            (top + 7, "dxbuild", ours, "#0969da"),
            (top + 25, peer, theirs, "#afb8c1"),
        ):
            length = BARS * seconds / max(ours, theirs)
            parts.append(f'<rect x="{LEFT}" y="{y}" width="{length:.0f}" height="15" fill="{colour}"/>')
            parts.append(f'<text x="{LEFT + length + 6:.0f}" y="{y + 12}">{tool} {seconds:.3g} s</text>')
    Path(path).write_text("\n".join([*parts, "</svg>", ""]))
