"""Tracks what is known of shell variables."""

from collections import ChainMap, Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from shmobster.shell.rules.use import Shape, Value

_NUMBERS = frozenset({"?", "#", "$", "!", "RANDOM", "SECONDS", "LINENO", "UID", "EUID", "PPID", "EPOCHSECONDS"})
_PUBLIC = ("HOME", "PWD", "USER", "HOSTNAME", "PATH", "SHELL")
_SET_BY_THE_SHELL = ("_", "REPLY", "MAPFILE", "OPTARG", "PWD", "OLDPWD", "DIRSTACK", "FUNCNAME")


class Variables:
    """The variables at one point of a walk.

    A value is trusted only if the whole command sets its variable once, and surely before it is used.
    That is known only at the end, so a walk that trusted too much is repeated with `distrusted` filled.
    """

    def __init__(self, is_setting: Callable[[str], bool], distrusted: dict[str, Value]) -> None:
        self._is_setting = is_setting
        self._distrusted = distrusted
        self._visible: ChainMap[str, Value] = ChainMap()
        self._times_set: Counter[str] = Counter()
        self._trusted: dict[str, int] = {}  # by name, the number of settings that its use took for granted
        self._not_numbers: set[str] = set()
        self._in_arithmetic: set[str] = set()

    def set(self, name: str, value: Value) -> None:
        """Gives a variable a value in the current branch."""
        self._visible[name] = value
        self._times_set[name] += 1
        if value.shape is not Shape.NUMBERS:
            self._not_numbers.add(name)

    def get(self, name: str) -> Value:
        """What is known of a variable here."""
        if name in self._distrusted:
            return self._distrusted[name]
        if name in self._visible:
            self._trusted.setdefault(name, 1)
            return self._visible[name]
        if name in _NUMBERS or self._is_setting(name):
            self._trusted[name] = 0
            return Value(Shape.NUMBERS if name in _NUMBERS else Shape.NAMES)
        return Value()

    def inherited(self, names: Iterable[str]) -> list[str]:
        """Those of these variables whose values come from the environment, and may be anything."""
        unset = (name for name in names if not self._times_set[name] or name not in self._trusted)
        return [name for name in unset if name not in _NUMBERS and name not in _PUBLIC]

    def use_as_number(self, name: str) -> None:
        """Notes that arithmetic reads the variable."""
        self._in_arithmetic.add(name)

    def open_branch(self) -> None:
        """Starts a part of the command that may not run."""
        self._visible = self._visible.new_child()

    def close_branch(self) -> None:
        """Ends that part, and forgets what it set."""
        self._visible = self._visible.parents

    def forget_branch(self) -> None:
        """Forgets what the current part has set so far."""
        self._visible.maps[0].clear()

    @contextmanager
    def branch(self, *, new_shell: bool = False) -> Iterator[None]:
        """Surrounds a part that may not run. What is set inside may never have run, so it is not known afterwards."""
        outer = self._visible
        self._visible = ChainMap() if new_shell else outer.new_child()
        yield
        self._visible = outer

    def wrongly_trusted(self) -> dict[str, Value]:
        """What can be said instead of each variable that was trusted and should not have been."""
        instead = {}
        for name, granted in self._trusted.items():
            if self._times_set[name] > granted or (granted and name in _SET_BY_THE_SHELL):
                is_number = granted and name not in self._not_numbers
                instead[name] = Value(Shape.NUMBERS if is_number else Shape.ANY)
        for name, value in self._distrusted.items():
            if value.shape is Shape.NUMBERS and name in self._not_numbers:
                instead[name] = Value()
        return instead

    def unsafe_in_arithmetic(self) -> list[str]:
        """The variables in arithmetic that may hold text. Bash expands it again, so `a[$(…)]` in it would run."""
        return sorted(
            name
            for name in self._in_arithmetic - _NUMBERS
            if name in self._not_numbers
            or name in _SET_BY_THE_SHELL
            or name.startswith("BASH")
            or not name.isidentifier()
        )
