"""What an engine does for hot reload: start `dxbuild watch --json`, and load each output that changes.

Run it in the folder of dxbuild.toml, then edit a shader.
"""

import json
import subprocess
import sys
from pathlib import Path

shaders = {}
command = [sys.executable, "-m", "dxbuild", "watch", "--json", *sys.argv[1:]]
with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as watcher:
    for line in watcher.stdout:
        build, first = json.loads(line), not shaders
        for output in build["outputs"]:
            if output["changed"] or output["path"] not in shaders:
                # Here an engine would make new pipeline states from the bytes.
                code = shaders[output["path"]] = Path(output["path"]).read_bytes()
                if not first:
                    print(f"reloaded {output['target']} ({len(code):,} bytes)", flush=True)
        for problem in build["diagnostics"]:
            if problem["severity"] == "error":
                print(f"kept the old shader: {problem['file']}: {problem['message']}", flush=True)
        if first and shaders:
            print(f"loaded {len(shaders)} shaders", flush=True)
