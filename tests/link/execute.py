"""Run a simple pixel shader on the processor, so that tests can see what a link computes."""

import ctypes
import re

from llvmlite import binding

from dxbuild.ir.module import load_module

INPUT = (2.0, 3.0, 5.0, 7.0)

binding.initialize_native_target()
binding.initialize_native_asmprinter()

_HANDLE = """
  %pointer = inttoptr i32 %register to ptr
  %handle = insertvalue %dx.types.Handle undef, ptr %pointer, 0
  ret %dx.types.Handle %handle"""
_ROW = "".join(
    f"""
  %n{n} = add i32 %first, {n}
  %f{n} = sitofp i32 %n{n} to float
  %r{n + 1} = insertvalue %dx.types.CBufRet.f32 {f"%r{n}" if n else "undef"}, float %f{n}, {n}"""
    for n in range(4)
)
_OPERATIONS = {
    "loadInput.f32": """(i32 %op, i32 %id, i32 %row, i8 %column, i32 %vertex) {
  %at = getelementptr float, ptr @input, i8 %column
  %value = load float, ptr %at
  ret float %value""",
    "storeOutput.f32": """(i32 %op, i32 %id, i32 %row, i8 %column, float %value) {
  %at = getelementptr float, ptr @output, i8 %column
  store float %value, ptr %at
  ret void""",
    "tertiary.f32": """(i32 %mad, float %a, float %b, float %c) {
  %product = fmul float %a, %b
  %sum = fadd float %product, %c
  ret float %sum""",
    "createHandle": "(i32 %op, i8 %class, i32 %id, i32 %register, i1 %divergent) {" + _HANDLE,
    "createHandleFromBinding": "(i32 %op, %dx.types.ResBind %range, i32 %register, i1 %divergent) {"
    + _HANDLE,
    "annotateHandle": """(i32 %op, %dx.types.Handle %handle, %dx.types.ResourceProperties %properties) {
  ret %dx.types.Handle %handle""",
    "cbufferLoadLegacy.f32": f"""(i32 %op, %dx.types.Handle %handle, i32 %row) {{
  %pointer = extractvalue %dx.types.Handle %handle, 0
  %register = ptrtoint ptr %pointer to i32
  %base = mul i32 %register, 1000
  %offset = mul i32 %row, 4
  %sum = add i32 %base, %offset
  %first = add i32 %sum, 100{_ROW}
  ret %dx.types.CBufRet.f32 %r4""",
}


def constant(register, offset):
    """Return the float that a shader finds at a byte offset of a constant buffer."""
    return 1000.0 * register + 100 + offset // 4


def execute(shader, entry="main"):
    """Return SV_Target for `INPUT`. The shader may read its input and floats from constant buffers."""
    text = re.sub(r"^target .*", "", str(load_module(shader)), flags=re.M)
    text = re.sub(
        r"^declare (\S+) @dx\.op\.([\w.]+)\(.*",
        lambda found: f"define {found[1]} @dx.op.{found[2]}{_OPERATIONS[found[2]]}\n}}",
        text,
        flags=re.M,
    )
    text += f"\n@input = global [4 x float] [{', '.join(f'float {value}' for value in INPUT)}]"
    text += "\n@output = global [4 x float] zeroinitializer"
    module = binding.parse_assembly(text, context=binding.create_context())
    machine = binding.Target.from_default_triple().create_target_machine(opt=0, jit=True)
    with binding.create_mcjit_compiler(module, machine) as engine:
        engine.finalize_object()
        ctypes.CFUNCTYPE(None)(engine.get_function_address(entry))()
        return tuple((ctypes.c_float * 4).from_address(engine.get_global_value_address("output")))
