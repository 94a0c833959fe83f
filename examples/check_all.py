"""Run every client that suits each export: python check_all.py MODEL.onnx... SAVEDMODEL_FOLDER..."""

import json
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent


def main(paths: list[str]) -> bool:
    folders = [path for path in paths if Path(path).is_dir()]
    files = [path for path in paths if path not in folders]
    portable = [path for path in files if json.loads(Path(f"{path}.json").read_bytes()).get("portable")]
    clients = {
        "Python": ([sys.executable, str(HERE / "python_client.py")], files),
        "Node": (["node", str(HERE / "node_client.js")], files),
        "Browser": (["node", str(HERE / "browser_client.js"), "--headless"], files),
        "OpenVINO": ([sys.executable, str(HERE / "openvino_client.py")], portable),
        "SavedModel": ([sys.executable, str(HERE / "savedmodel_client.py")], folders),
    }
    failed = []
    for name, (command, models) in clients.items():
        if models:
            print(name, flush=True)
            failed += [name] * bool(subprocess.run([*command, *models]).returncode)
    print(f"Failed: {', '.join(failed)}" if failed else "Every client agrees with the reference outputs.")
    return not failed


if __name__ == "__main__":
    sys.exit(not main(sys.argv[1:]) if sys.argv[1:] else __doc__)
