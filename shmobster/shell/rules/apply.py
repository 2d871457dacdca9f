"""Applies a program's rule to one use of it."""

import re
from collections.abc import Callable
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial

from shmobster.shell.classification import Arguments, Effect, Option, Word
from shmobster.shell.rules.checks import CHECKS, REWRITES
from shmobster.shell.rules.flags import Takes
from shmobster.shell.rules.reasons import what_it_does
from shmobster.shell.rules.rule import FlagTable, Role, Rule
from shmobster.shell.rules.use import (
    RUNS_UNREAD_CODE,
    NotProvenError,
    RuleState,
    Shape,
    Started,
    Value,
    could_be_flag,
    host_and_port,
    shown,
)

_MOST_SUBCOMMAND_WORDS = 7
_URL = re.compile(r"(?!file:)\w[\w+]*://|[\w.-]+@[\w.-]+:|[\w-]+(\.[\w-]+)+:")
_LOOKS_LIKE_FLAG = re.compile(r"--?[A-Za-z]")


def apply_rule(rule: Rule, use: RuleState) -> None:
    """Fills in `use` with all that the rule says of the call."""
    use.traits = rule.traits
    helps = () if rule.effect == "run" else ("--help",)  # a test runner loads the project to list its options
    if _is_only(use.words, "--version", *helps, *rule.words("version")):
        use.reason = "only describes itself"
        return
    online = rule.words("online")
    while rule.has_subcommands and (child := _enter_subcommand(rule, use)):
        rule = child
    if "default" in rule.spec and not rule.leading_flags.parser.read(use.words).operands:
        rule, use.subcommand = rule.find(rule.spec["default"]) or rule, (rule.spec["default"],)
    is_online = rule.traits.installs or (use.subcommand and use.subcommand[0] in online)
    use.tags = rule.tags | {"network"} if is_online else rule.tags
    asks = rule.inherited("help").split() or ("--help", "-h", *(["-help"] if "whole-words" in rule.tags else []))
    if "helps" in rule.tags and _is_only(use.words, *asks):
        use.tags, use.reason = frozenset(), "only describes itself"
        return
    leading, use.traits = use.arguments, rule.traits
    if not rule.effect and (rule.traits.manifests or "network" not in rule.tags):  # a script, an alias or a plug-in
        use.tags |= {"runs-code"}
    try:
        _prove(rule, use)
    except NotProvenError as error:
        if not any(_proves_form(form, leading, use) for form in rule.forms):
            use.doubt(error)
    if use.starts and use.effect is Effect.READ:
        use.reason = "starts another command"


def _is_only(words: tuple[Word, ...], *choices: str) -> bool:
    return len(words) == 1 and words[0].literal and words[0].text in choices


def _enter_subcommand(rule: Rule, use: RuleState) -> Rule | None:
    """Moves past a subcommand and the flags before it, if the rule knows that subcommand."""
    words, table = use.words, rule.leading_flags
    leading = Arguments()
    passed: list[str] = []
    path: list[str] = []
    while words and len(passed) < _MOST_SUBCOMMAND_WORDS:
        found = table.parser.read(words, ordered=True)
        taken = len(words) - len(found.operands)
        spills = any(not word.is_one_word for word in words[: taken + 1])
        if not found.operands or not found.operands[0].literal or spills or words[max(taken - 1, 0)].text == "--":
            return None
        if found.options and _may_swallow(rule, found.options[-1]):
            return None
        leading.options += found.options
        leading.unsure += found.unsure
        name, words = found.operands[0].text, words[taken + 1 :]
        passed.append(name)
        if name.split() != [name]:
            return None
        if child := rule.find(" ".join([*path, name])):
            use.words, use.subcommand = words, (*use.subcommand, *passed)
            use.arguments.options += leading.options
            try:
                _check_flags(table, leading, use, before_subcommand=True)
            except NotProvenError as error:
                use.doubt(error)
            return child
        if path or not rule.is_group(name):
            path.append(name)
    return None


def _may_swallow(rule: Rule, option: Option) -> bool:
    """While they look for a subcommand, cobra programs take any flag that is not global to have a value."""
    return "cobra" in rule.tags and option.value is None and option.name not in rule.words("leading")


def _proves_form(form: Rule, leading: Arguments, use: RuleState) -> bool:
    trial = replace(use, arguments=leading, targets=[], starts=[], tags=use.tags | form.tags)
    try:
        _prove(form, trial)
    except NotProvenError:
        return False
    use.tags, use.stdout, use.starts = trial.tags, trial.stdout, trial.starts
    return True


def _prove(rule: Rule, use: RuleState) -> None:
    spec, table = rule.spec, rule.flags
    check = spec.get("check")
    if check in REWRITES:
        CHECKS[check](use)
    found = table.parser.read(use.words, ordered="ordered" in rule.tags or "wraps" in spec)
    if "launches" in spec:
        _find_launched(int(spec["launches"]), rule, found, use)
    use.arguments = Arguments(use.arguments.options + found.options, found.operands, found.unsure)
    if rule.targets:
        use.targets += _targets(rule, use.arguments)
    if "wraps" in spec:
        _start_wrapped(int(spec["wraps"]), use)
    # Every stage runs, so that hosts, secrets and started commands are noted even for a use that is no read.
    stages: list[Callable[[RuleState], None]] = [partial(_check_effect, rule), partial(_check_flags, table, found)]
    if check and check not in REWRITES:
        stages.append(CHECKS[check])
    if rule.effect == "read":
        stages += [partial(_check_needs, rule), partial(_check_operands, rule)]
    doubts = []
    for stage in stages:
        try:
            stage(use)
        except NotProvenError as error:
            doubts.append(error)
    if doubts:
        raise max(doubts, key=lambda doubt: doubt.effect)
    if "prints" in spec:
        _note_output(rule, use)


def _check_effect(rule: Rule, use: RuleState) -> None:
    if rule.effect == "change":
        raise NotProvenError(what_it_does(rule, use), Effect.MUTATE)
    if rule.effect == "run":
        raise NotProvenError(rule.spec.get("does", RUNS_UNREAD_CODE))
    if not rule.effect:
        given = " ".join(word.text for word in use.words[:4])
        raise NotProvenError(f"has no known read that matches {shown(given)}" if given else "needs a subcommand")


def _check_flags(table: FlagTable, found: Arguments, use: RuleState, *, before_subcommand: bool = False) -> None:
    doubts = []
    if table.roles and any(_role(table, option) is Role.REVEALS for option in found.options):
        use.tags |= {"secret"}
    for option in found.options:
        role, is_closed = _role(table, option), not table.is_open or (before_subcommand and option.value is None)
        allowed = table.values.get(option.name)
        if allowed and _matches(allowed, option.value or Word("")):
            continue
        if role is Role.WRITES:
            raise NotProvenError(f"makes changes with {_spelt(option, bool(allowed))}", Effect.MUTATE)
        if role is Role.RUNS:
            doubts.append(f"can run other code with {_spelt(option, bool(allowed))}")
        elif allowed:
            doubts.append(f"is not known to only read with {_spelt(option, True)}")
        elif role is Role.UNPROVEN or (not option.known and is_closed):
            doubts.append(f"has a flag that is not known to be harmless: {shown(option.name)}")
    if doubts:
        raise NotProvenError(doubts[0])
    if found.unsure and table.is_harmless and not before_subcommand:
        if table.roles:  # the word could be one of the flags that reveal a secret
            use.tags |= {"secret"}
    elif found.unsure:
        raise could_be_flag(found.unsure[0])
    if table.is_open and not table.is_harmless and not all(option.known for option in found.options):
        # An unlisted flag may take a value, and so shift which of the words after it are flags.
        for word in [*found.operands, *(option.value for option in found.options if option.value and option.known)]:
            if _LOOKS_LIKE_FLAG.match(word.start):
                raise could_be_flag(word)


def _role(table: FlagTable, option: Option) -> Role:
    if role := table.roles.get(option.name):
        return role
    for name, role in table.roles.items():
        abbreviated = not option.known and len(option.name) > 2 and name.startswith(option.name) and table.is_open
        if abbreviated or ("*" in name and fnmatchcase(option.name, name)):
            return role
    return Role.HARMLESS


def _spelt(option: Option, with_value: bool) -> str:
    return shown(f"{option.name} {option.value.text}" if with_value and option.value else option.name)


def _check_needs(rule: Rule, use: RuleState) -> None:
    if not rule.needs:
        return
    given = [option for option in use.arguments.options if option.name in rule.needs]
    switched_off = any(
        rule.needs[option.name] is Takes.NOTHING and (option.name not in rule.flags.values or not option.value.text)
        for option in given
        if option.value
    )
    if given and not switched_off:
        return
    unlisted = [option.name for option in use.arguments.options if not option.known]
    # That a deletion could have been a dry run is of no help to whoever decides on it.
    if any("dry" in name for name in rule.needs) and not (given or any("dry" in name for name in unlisted)):
        raise NotProvenError(what_it_does(rule, use), Effect.MUTATE)
    choices = " or ".join(f"`{name}`" for name in list(rule.needs)[:3])
    effect = Effect.UNKNOWN if use.arguments.unsure or unlisted else Effect.MUTATE
    raise NotProvenError(f"{what_it_does(rule, use)} unless it is given {choices}", effect)


def _check_operands(rule: Rule, use: RuleState) -> None:
    operands, patterns = use.arguments.operands, rule.patterns
    takes_only_subcommands = rule.has_subcommands and patterns.keys().isdisjoint(("operand", "matches"))
    extra: list[Word] = []
    if takes_only_subcommands or "operands" in rule.spec:
        most = int(rule.spec.get("operands", 0))
        extra = operands[most:] or [word for word in operands if not word.is_one_word]
    if "operand" in patterns:
        extra += [word for word in operands if not _matches(patterns["operand"], word)]
    if "matches" in patterns and not _all_match(patterns["matches"], use.words):
        extra.append(Word(" ".join(word.text for word in use.words)))
    if extra and extra[0].literal and "does" in rule.spec and not rule.needs:
        raise NotProvenError(f"{rule.spec['does']} when given {shown(extra[0].text)}", Effect.MUTATE)
    if extra:
        given = shown(extra[0].text) if extra[0].text else "no arguments"
        raise NotProvenError(f"is not known to only read when given {given}")


def _matches(pattern: re.Pattern[str], word: Word) -> bool:
    return bool(pattern.fullmatch(word.text if word.literal else _stand_in(word)))


def _stand_in(word: Word) -> str:
    """For a word that is not literal: text that only a pattern's wildcards match, with what the word might hide."""
    return f"{word.prefix}\0" if word.prefix else "\0 -\0 =\0 @\0 :\0 /\0"


def _all_match(pattern: re.Pattern[str], words: tuple[Word, ...]) -> bool:
    """Matches the words joined by spaces. NUL stands for a blank inside a word, and for a word that is not literal."""
    if any(not word.literal and (word.may_be_flag or not word.single) for word in words):
        return False
    return bool(pattern.fullmatch(" ".join(re.sub(r"\s", "\0", word.text) if word.literal else "\0" for word in words)))


def _note_output(rule: Rule, use: RuleState) -> None:
    kind = next((kind for kind in rule.spec["prints"] if _all_match(rule.patterns[kind], use.words)), None)
    if kind == "lines":
        use.stdout = Value(use.stdin.shape)
    elif kind == "first-words":
        use.stdout = Value(Shape.NAMES if use.stdin.shape <= Shape.PATHS else Shape.ANY)
    elif kind:
        use.stdout = Value(Shape[kind.upper()])


def _start_wrapped(skipped: int, use: RuleState) -> None:
    operands = use.arguments.operands
    if operands[skipped:]:
        use.starts.append(Started(tuple(operands[skipped:]), stdin=use.stdin))
    if unsplit := [word for word in operands[:skipped] if not word.is_one_word]:
        use.doubt(could_be_flag(unsplit[0]))


def _find_launched(skipped: int, rule: Rule, found: Arguments, use: RuleState) -> None:
    """Flags may also follow the operands that stand before the command, as in `ssh HOST -v uptime`."""
    own, rest = found.operands[:skipped], found.operands[skipped:]
    if own and "ordered" in rule.tags:
        later = rule.flags.parser.read(rest, ordered=True)
        found.options += later.options
        found.unsure += later.unsure
        found.operands, rest = own + later.operands, later.operands
    if rest:
        use.launches = Started(tuple(rest), stdin=use.stdin)
    if unsplit := [word for word in own if not word.is_one_word]:
        use.doubt(could_be_flag(unsplit[0]))


def _targets(rule: Rule, arguments: Arguments) -> list[Word]:
    hosts = arguments.values(*rule.targets)
    if "operands" in rule.targets:
        hosts += arguments.operands
    elif "first" in rule.targets:
        hosts += arguments.operands[:1]
    elif "urls" in rule.targets:
        hosts += [word for word in arguments.operands if _URL.match(word.start)]
    ports = arguments.values(*(word.rstrip("=") for word in rule.inherited("port").split()))
    if not ports:
        return hosts
    return [host if "://" in host.text else host_and_port(host, ports[-1]) for host in hosts]
