"""Takes the text out of a PDF. Anyone may have made the file, so the library runs in a sandbox, with its limits."""

import sys
import tempfile
from importlib.metadata import distribution
from pathlib import Path

from shmobster.call import Call
from shmobster.errors import ActionError, SandboxError
from shmobster.sandbox.job import Job, Mount, python_env
from shmobster.sandbox.workspace import Workspace
from shmobster.settings.policy import Policy

SECONDS = 60
MAX_BYTES = 50_000_000
_PROGRAM = """
import io, logging, sys, pypdf
logging.disable()
try:
    for number, page in enumerate(pypdf.PdfReader(io.BytesIO(sys.stdin.buffer.read())).pages, 1):
        if text := page.extract_text().strip():
            sys.stdout.buffer.write(f"[page {number}]\\n{text}\\n\\n".replace("\\0", "").encode(errors="replace"))
except pypdf.errors.FileNotDecryptedError:
    sys.exit("it needs a password")
except Exception:
    sys.exit("it is damaged")
"""


async def pdf_text(content: bytes, call: Call, workspace: Workspace) -> bytes:
    """Each page's text, as UTF-8. Raises ActionError with the reason if there is none."""
    libraries = Path(str(distribution("pypdf").locate_file("")))  # outside the prefix, after `pip install --user`
    homes = sorted({Path(sys.prefix), Path(sys.base_prefix), libraries} - {Path("/usr")})
    with tempfile.TemporaryDirectory() as empty:
        job = Job(
            'exec "$PYTHON" -c "$PROGRAM"',
            call.config,
            Policy(id=call.policy.id, cwd=Path(empty), timeout=SECONDS, memory_mb=1024),
            stdin=content,
            env={"PYTHON": sys.executable, "PROGRAM": _PROGRAM, "PYTHONPATH": str(libraries), **python_env()},
            mounts=tuple(Mount(home, str(home)) for home in homes),
            fresh_home=True,
            raw=True,
            own_script=True,
        )
        try:
            result = await workspace.run(job)
        except SandboxError as error:
            raise ActionError(workspace.explain(call, error).removesuffix(".")) from None
    if result.exit_code:
        raise ActionError(" ".join(result.notes or result.output.strip().splitlines()[-1:]).removesuffix("."))
    if not result.stdout:
        raise ActionError("it holds no text, only pictures")
    return result.stdout
