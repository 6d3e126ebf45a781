"""Compiles the stand-in for NVML, and sets what its GPUs read."""

import shutil
import subprocess
from pathlib import Path


def compile_nvml(folder):
    """Returns the folder for LD_LIBRARY_PATH, or None where there is no C compiler."""
    if not shutil.which("cc"):
        return None
    source, library = Path(__file__).with_suffix(".c"), folder / "libnvidia-ml.so.1"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source], check=True)
    return folder


class FakeGpus:
    def __init__(self, library_folder, state_file):
        self._file, self.library = state_file, library_folder / "libnvidia-ml.so.1"
        self.environment = {"LD_LIBRARY_PATH": str(library_folder), "FAKE_NVML": str(state_file)}

    def set(self, kinds, reading, pid=0):
        """`kinds` has a letter for each GPU, as nvml.c lists them."""
        lines = (" ".join(map(str, (kind, *reading, pid))) + "\n" for kind in kinds)
        self._file.write_text("".join(lines))
