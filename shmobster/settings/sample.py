"""The sample workspace of a new home: a small project with a bug, and the lines that fix it in a draft."""

import os
from pathlib import Path

TOUR = ("$ python3 total.py", "$ sed -i s/max/sum/ total.py", "$ python3 total.py", "apply")
INVITATION = "total.py adds the orders up wrongly. Fix it in a draft with these lines, then approve the card:"

_PROGRAM = """\
import csv

with open("orders.csv") as orders:
    prices = [float(order["price"]) for order in csv.DictReader(orders)]
print(f"Total: {max(prices):.2f}")
"""
FILES = {
    "README.md": f"# Sample workspace\n\n{INVITATION}\n\n" + "".join(f"    {line}\n" for line in TOUR),
    "orders.csv": "id,item,price\n1,tea,4.50\n2,scones,7.25\n3,jam,3.10\n",
    "total.py": _PROGRAM,
}


def awaits_its_fix(folder: Path) -> bool:
    """Whether the folder holds the sample's program as it was shipped."""
    program = folder / "total.py"
    return os.access(program, os.R_OK) and program.is_file() and program.read_bytes() == _PROGRAM.encode()
