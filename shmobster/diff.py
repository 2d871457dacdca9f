"""The one diff."""

import subprocess
import tempfile


def unified(old: str, new: str, old_name: str, new_name: str, context: int = 3) -> str:
    """A unified diff, or nothing if the texts are the same. It waits for a process, so it belongs in a thread.

    It is made by diff(1), since difflib's time grows with the square of a reordered file's length.
    """
    with tempfile.NamedTemporaryFile() as before:
        before.write(old.encode(errors="replace"))
        before.flush()
        command = ["diff", "--text", f"--unified={context}", "--label", old_name, "--label", new_name, before.name, "-"]
        compared = subprocess.run(command, input=new.encode(errors="replace"), capture_output=True, env={"LC_ALL": "C"})
    if compared.returncode not in (0, 1):
        raise OSError(f"diff failed: {compared.stderr.decode(errors='replace').strip()}")
    return compared.stdout.decode(errors="replace")
