"""On Windows: check that Microsoft's validator accepts each shader in a folder, and signs it as we did."""

import sys
from pathlib import Path

from dxbuild.dxc.library import Dxc
from dxbuild.toolchain.find import extra_library

dxc = Dxc(extra_library())
paths = [path for path in Path(sys.argv[1]).glob("[!.]*/**/*") if path.suffix in (".dxil", ".rootsig")]
wrong = 0
for path in paths:
    ours = path.read_bytes()
    theirs = dxc.validate(ours[:4] + bytes(16) + ours[20:], root_signature_only=path.suffix == ".rootsig")
    if not theirs.ok or theirs.data != ours or not any(ours[4:20]):
        wrong += 1
        print(f"{path}: {theirs.log or 'the digests differ'}")
print(f"DXC {dxc.version()[2]} accepts {len(paths) - wrong} of {len(paths)} outputs, with the same digests")
sys.exit(bool(wrong or not paths))
