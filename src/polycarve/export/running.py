"""Runs an export's real engine in a temporary folder."""

import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from polycarve.errors import PolycarveError


def run_in_folder(
    files: Mapping[str, str | bytes], commands: Sequence[Sequence[str]], results: Sequence[str] = ()
) -> list[bytes]:
    """Write some files, and run commands beside them.

    A program that starts with `./` is in the folder, and `$FOLDER` in an argument is its URI.
    Return what the last command prints, or else the content of the files named in `results`.
    """
    with tempfile.TemporaryDirectory(prefix="polycarve-") as folder:
        for name, content in files.items():
            Path(folder, name).write_bytes(
                content.encode() if isinstance(content, str) else content
            )
        for program, *arguments in commands:
            path = str(Path(folder, program)) if program.startswith("./") else shutil.which(program)
            if path is None:
                raise PolycarveError(f"The check needs {program}. Put it on the PATH.")
            words = [word.replace("$FOLDER", Path(folder).as_uri()) for word in arguments]
            done = subprocess.run([path, *words], cwd=folder, capture_output=True)
            if done.returncode:
                break
        if done.returncode or not all(Path(folder, name).exists() for name in results):
            complaint = done.stderr.decode(errors="replace")[:2000]
            raise PolycarveError(f"{Path(program).name} failed:\n{complaint}")
        return [Path(folder, name).read_bytes() for name in results] or [done.stdout]
