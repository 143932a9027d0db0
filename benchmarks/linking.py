"""Build 12 materials by 12 lighting models directly and by linking, and compare time and instructions.

Run `python benchmarks/linking.py [-j N] [--rounds N] [--config NAME]`. Both projects hold the same HLSL.
Times are of the whole `dxbuild` command, with the two projects taking turns; each is the best of its rounds.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from dxbuild.ir.stats import KINDS, instruction_counts

SHADERS = Path(__file__).parent / "linking_shaders"

MATERIAL = """#include "engine.hlsli"
API Surface material(Vertex v) {{
    float3 p = v.position * scales.x;
    Surface s = textured(v, v.uv);
    {}
    return s;
}}
"""
MATERIALS = {
    "plain": "",
    "brick": "s = textured(v, parallax(v, amounts.y));",
    "rock": "float4 d = triplanar(p, v.normal); s.albedo *= d.rgb * 2; s.roughness *= d.a;",
    "marble": "s.albedo = lerp(tint.rgb, tint2.rgb, abs(sin(p.x + 6 * fbm(p))));",
    "wood": "s.albedo *= lerp(tint2.rgb, 1, frac(length(p.xz) + gradientNoise(p * float3(1, 0.1, 1))));",
    "rust": "float r = smoothstep(0, 0.2, fbm(p)); s.albedo = lerp(s.albedo, tint2.rgb, r); s.metal = 1 - r;",
    "lava": "float2 c = cells(p.xz + time); s.emission = tint2.rgb * exp(-20 * (c.y - c.x));",
    "snow": "s.albedo = lerp(s.albedo, 0.9, saturate(4 * (s.normal.y + gradientNoise(p) - amounts.y)));",
    "water": "s.normal = normalize(bump(v, p.xz + time, 1) + bump(v, p.zx - time, 0.5)); s.roughness = 0.05;",
    "scales": "float2 c = cells(v.uv * scales.y); s.occlusion *= saturate(4 * (c.y - c.x)); s.metal = c.x;",
    "terrain": "s.albedo = lerp(triplanar(p, v.normal), triplanar(p / 7, v.normal), fbm(p / 9) + 0.5).rgb;",
    "paint": "s.normal = normalize(s.normal + amounts.z * gradientNoise(p * 90)); s.metal = amounts.w;",
}
MODEL = """#include "engine.hlsli"
API float3 brdf(Surface s, float3 l, float3 v) {{
    float3 n = s.normal, h = normalize(l + v), f0 = lerp(0.04, s.albedo, s.metal);
    float nl = saturate(dot(n, l)), nv = saturate(dot(n, v)), nh = saturate(dot(n, h));
    float vh = saturate(dot(v, h)), r = s.roughness, th = dot(s.tangent, h);
    float3 diffuse = s.albedo * (1 - s.metal) / PI;
    float3 specular = ggx(nh, r) * smith(nv, nl, r) * schlick(f0, vh);
    {}
}}
"""
MODELS = {
    "lambert": "return diffuse * nl;",
    "phong": "return (diffuse + f0 * pow(nh, 2 / (r * r + 1e-3))) * nl;",
    "ggx": "return (diffuse + specular) * nl;",
    "burley": "float f = 2 * r * vh * vh - 0.5; "
    "return (diffuse * (1 + f * pow(1 - nl, 5)) * (1 + f * pow(1 - nv, 5)) + specular) * nl;",
    "oren": "float t = dot(l, v) - nl * nv; t /= t > 0 ? max(nl, nv) : 1; "
    "return diffuse * (1 - 0.5 * r / (r + 0.33) + 0.45 * r / (r + 0.09) * t) * nl;",
    "coat": "float3 f = schlick(0.04, vh); "
    "return ((diffuse + specular) * (1 - f) + f * ggx(nh, 0.1) * smith(nv, nl, 0.1)) * nl;",
    "cloth": "float d = (2 + 1 / r) * pow(1 - nh * nh, 0.5 / r) / (2 * PI); "
    "return (diffuse + sqrt(s.albedo) * d / (4 * (nl + nv - nl * nv) + 1e-4)) * nl;",
    "brushed": "float3 e = float3(th / r, dot(cross(n, s.tangent), h) / (r * r), nh); "
    "return (diffuse + schlick(f0, vh) * smith(nv, nl, r) / (PI * r * r * r * pow(dot(e, e), 2))) * nl;",
    "hair": "float t2 = dot(normalize(s.tangent + 0.2 * n), h); "
    "return diffuse * nl + f0 * pow(1 - th * th, 40) + s.albedo * pow(1 - t2 * t2, 8);",
    "skin": "float3 w = float3(0.5, 0.2, 0.1); "
    "return diffuse * saturate((dot(n, l) + w) / ((1 + w) * (1 + w))) + specular * nl;",
    "leaf": "return (diffuse + specular) * nl + s.albedo * ggx(saturate(-dot(v, l)), 0.7) * (1 - nl);",
    "toon": "return diffuse * floor(nl * 3 + 0.5) / 3 + smoothstep(0.95, 0.96, nh) + f0 * step(nv, 0.3);",
}
AXES = f"permutations = {{ MATERIAL = {json.dumps([*MATERIALS])}, MODEL = {json.dumps([*MODELS])} }}"
DIRECT_SOURCE = """#define API
#define QUOTE(name) #name
#define SOURCE(name) QUOTE(name.hlsl)
#include "common.hlsl"
#include SOURCE(MATERIAL)
#include SOURCE(MODEL)
#include "forward.hlsl"
"""
MANIFESTS = {
    "direct": f'[shader.pass]\nsource = "direct.hlsl"\nprofile = "ps_6_6"\n{AXES}\n',
    "linked": "".join(
        f'[library.{name}]\nsource = "{name}.hlsl"\n' for name in ("common", "forward", *MATERIALS, *MODELS)
    )
    + f'[link.pass]\nprofile = "ps_6_6"\n{AXES}\n'
    + 'libraries = ["forward", "{MATERIAL}", "{MODEL}", "common"]\n',
}


def create(folder: Path, manifest: str) -> None:
    shutil.copytree(SHADERS, folder)
    (folder / "dxbuild.toml").write_text(manifest)
    (folder / "direct.hlsl").write_text(DIRECT_SOURCE)
    for template, bodies in ((MATERIAL, MATERIALS), (MODEL, MODELS)):
        for name, body in bodies.items():
            (folder / f"{name}.hlsl").write_text(template.format(body))


def build(folder: Path, jobs: int, config: str) -> tuple[float, dict]:
    # Python's bytecode is cached, as in any installation.
    environment = os.environ | {"DXBUILD_CACHE_DIR": str(folder / "cache"), "PYTHONDONTWRITEBYTECODE": ""}
    environment.pop("DXBUILD_REMOTE_CACHE", None)
    command = [sys.executable, "-m", "dxbuild", "-C", str(folder), "-j", str(jobs), "--json"]
    command += ["--config", config]
    start = time.perf_counter()
    ran = subprocess.run(command, env=environment, capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if ran.returncode:
        sys.exit(ran.stderr or ran.stdout)
    report = json.loads(ran.stdout)
    if any(output.get("method") == "source" for output in report["outputs"]):
        sys.exit("a link was made from source, so this would not measure the linker")
    return seconds, report


def mean_instructions(folder: Path, report: dict) -> dict[str, float]:
    shaders = [folder / output["path"] for output in report["outputs"] if output["target"] == "pass"]
    counts = [instruction_counts(shader.read_bytes()) for shader in shaders]
    return {kind: statistics.mean(each[kind] for each in counts) for kind in (*KINDS, "total")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-j", "--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--config", default="release")
    options = parser.parse_args()
    times: dict[str, dict[str, list[float]]] = {"cold": {}, "one material edited": {}}
    work, instructions = {}, {}
    for _ in range(options.rounds):
        for way, manifest in MANIFESTS.items():
            with tempfile.TemporaryDirectory() as scratch:
                folder = Path(scratch) / way
                create(folder, manifest)
                for case, seconds in times.items():
                    elapsed, report = build(folder, options.jobs, options.config)
                    seconds.setdefault(way, []).append(elapsed)
                    work[case, way] = "{compiled} compiles, {linked} links".format(**report["counts"])
                    if way not in instructions:
                        instructions[way] = mean_instructions(folder, report)
                    (folder / "marble.hlsl").write_text(
                        MATERIAL.format(MATERIALS["marble"].replace("6", "7"))
                    )
    print(f"| {options.jobs} jobs | Direct | Linked | Direct / linked |\n|---|---|---|---|")
    for case, seconds in times.items():
        cells = (f"{min(seconds[way]):.2f} s ({work[case, way]})" for way in MANIFESTS)
        print(f"| {case} | {' | '.join(cells)} | {min(seconds['direct']) / min(seconds['linked']):.1f} |")
    print("\n| Mean instructions | Direct | Linked | Linked / direct |\n|---|---|---|---|")
    for kind, direct in instructions["direct"].items():
        if linked := instructions["linked"][kind]:
            print(f"| {kind} | {direct:.0f} | {linked:.0f} | {linked / max(direct, 1):.2f} |")


if __name__ == "__main__":
    main()
