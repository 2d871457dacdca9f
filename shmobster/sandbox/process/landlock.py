"""Closes what mounts leave open: writing to a FIFO on a read-only mount, and reading a credential from /proc.

Landlock forbids mounting, so it must be applied inside the sandbox, after bubblewrap. Perl is the one common program
that can make the calls and starts in a millisecond. See landlock(7).
"""

import ctypes
import shutil
from collections.abc import Iterable

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_WRITE_FILE, _READ_FILE, _MOVE_BETWEEN_FOLDERS = 1 << 1, 1 << 2, 1 << 13
_HARMLESS_IN_PROC = "/proc/cpuinfo /proc/meminfo /proc/stat /proc/sys"

# Arguments: the rights to restrict, the top folder whose files stay shut, the writable paths, `--`, and the
# program to become.
_PROGRAM = f"""
$rights = 0 + shift; $shut = shift; $handled = pack "Q", $rights;
($rules = syscall {_CREATE_RULESET}, $handled, 8, 0) >= 0 or die "landlock: $!\\n";
sub allow {{
  sysopen my $path, $_[0], 010000000 or return;  # O_PATH
  my $rule = pack "Ql", -d $path ? $_[1] : $_[1] & ~{_MOVE_BETWEEN_FOLDERS}, fileno $path;
  syscall({_ADD_RULE}, $rules, 1, $rule, 0) == 0 or die "landlock: $!\\n";
}}
while (($writable = shift) ne "--") {{ allow $writable, $rights }}
if ($rights & {_READ_FILE}) {{
  opendir $root, "/";
  @open = grep {{ $_ ne $shut && !-l }} map "/$_", grep !/^\\.\\.?$/, readdir $root;
  allow $_, {_READ_FILE} for qw({_HARMLESS_IN_PROC}), @open;
}}
syscall({_RESTRICT_SELF}, $rules, 0) == 0 or die "landlock: $!\\n";
exec @ARGV or die "$ARGV[0]: $!\\n";
"""


def find_landlock() -> str | None:
    """The perl to apply it with, if the kernel has version 2 (Linux 5.19). Version 1 forbids moving files."""
    version = ctypes.CDLL(None).syscall(_CREATE_RULESET, None, ctypes.c_size_t(0), 1)
    return shutil.which("perl", path="/usr/bin:/bin") if version >= 2 else None


def restricted(perl: str, writable: Iterable[str], shut: str) -> list[str]:
    """What to put before a command line. No file under the top folder `shut`, if one is given, can be read."""
    rights = _WRITE_FILE | _MOVE_BETWEEN_FOLDERS | (_READ_FILE if shut else 0)
    return [perl, "-e", _PROGRAM, str(rights), shut, *writable, "--"]
