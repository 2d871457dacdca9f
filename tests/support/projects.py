"""A small project with a rounding bug, and the tool calls that work on it."""

import subprocess
import sys
from pathlib import Path

import pytest


def case(*assertions, module="money"):
    methods = "".join(f"    def test_{n}(self):\n        assert {text}\n" for n, text in enumerate(assertions))
    return f"import unittest\nfrom {module} import cents\n\n\nclass Test(unittest.TestCase):\n{methods}"


BUGGY = "def cents(amount):\n    return int(amount * 100)\n"
HALF_FIXED = BUGGY.replace("100)", "100 + 0.5)")  # wrong for a refund
FIXED = BUGGY.replace("int(", "round(")
PROJECT = {
    ".gitignore": ".venv/\n__pycache__/\n",
    "money.py": BUGGY,
    "tests/__init__.py": "",
    "tests/test_money.py": case("cents(2) == 200", "cents(-1.5) == -150"),
}
REGRESSION = {"tests/test_rounding.py": case("cents(19.99) == 1999")}
REPRO, SUITE = "python3 -m unittest tests.test_rounding", "python3 -m unittest"


def call(tool, /, **arguments):
    return {"name": tool, "arguments": arguments}


def edit(path, old, new, **more):
    return call("edit_file", path=path, old_text=old, new_text=new, **more)


def write(path, content):
    return call("write_file", path=path, content=content)


def install_editable(project):
    """A virtualenv as `pip install -e . pytest` leaves it: a .pth file and a script that hold real paths."""
    venv = project / ".venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    site = next(venv.glob("lib/*/site-packages"))
    (site / "__editable__.shop.pth").write_text(f"{project}/src\n")
    ours = Path(pytest.__file__).parents[1]
    packages = [ours / name for name in ("pytest", "_pytest", "pluggy", "iniconfig", "packaging", "pygments", "py.py")]
    subprocess.run(["cp", "-r", *packages, *ours.glob("pluggy-*"), site], check=True)
    (venv / "bin/pytest").write_text(f"#!{venv}/bin/python\nimport pytest\nraise SystemExit(pytest.console_main())\n")
    (venv / "bin/pytest").chmod(0o755)
