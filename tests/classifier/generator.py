"""Builds commands from harmless parts. The worst that any of them can do is to change a file in its own folder."""

COMMANDS = (
    "ls", "cat a", "echo hi", "wc -l a", "true", "false", "sort a", "uniq a", "sed -n 1p a", "awk 1 a", "find .",
    "grep x a", "echo $v", 'echo "$v"', "echo $((v))", "echo ${v:-a}", "sort $v a", 'sort "$v" a', "find . $v",
    "sed $v p a", "tee", 'sed -n "$v" a', "sed ${v%x} p a", "sed ${v#x} p a", "[ $v ]", "[[ $v -eq 1 ]]",
    "printf %s $v", "read v", "f", "xxd a", "v=p", "v=-i", "v=x-i", "v=-ob", "v=-delete", "v='w b'",
    "v='a[$(touch b)]'", "v=$(cat a)", "v=1", "v+=i", "v=-", "unset v", "touch b", "rm a", "tar tf a", "gzip -c a",
    "xargs sort", "xargs echo", "echo -ob", "echo touch b", "sh", "head -n 1",
    'sed ${u:-"-i"} p a', "tar cf - a",
)  # fmt: skip
ARGUMENTS = (
    "a", "b", "-i", "-o b", "-ob", "--out=b", "-delete", "-n", "--", "-e 'w b'", "> b", ">>b", "2>&1", ">/dev/null",
    "<a", "&>b", "*", "./*", "{-o,b}", '""', "$v", '"$@"', "2>/dev/null", "-exec touch b \\;", "<<<a", "1<a",
    ">/dev/stdout",
)  # fmt: skip
FRAMES = (
    "@; @", "@ && @", "@ || @", "@ | @", "@\n@", "@ & @", "(@)", "{ @; }", "! @", "time @", "echo $(@)",
    'echo "$(@)"', "echo `@`", "echo '@'", 'echo "@"', "cat <(@)", "v=$(@)", "echo ${u:-$(@)}", "echo ${PWD#$(@)}",
    "echo $(($(@)))", "if @; then @; else @; fi", "for v in p -i; do @; done", "for i in 1 2; do @; @; done",
    "case a in a) @;; esac", "f() { @; }; @", "cat <<E\n@\nE", "cat <<E\n$(@)\nE", "cat <<'E'\n$(@)\nE\n@",
    "cat <<-E | @\n\t@\n\tE", "ls # @", "bash -c '@'", "sh -c '@'", "eval '@'", "env @", "command @", "timeout 2 @",
    "echo a | xargs @", "[[ -n $(@) ]]", "find a -exec @ \\;", '[ -n "$(@)" ]', "u=(a $(@))", "echo $'@'",
    "time (@)", "time { @; }", "echo time { @", "cat <<E\n\\x $(@)\nE", "ls\n\\@", "echo \"${u:-'a'$(@)}\"",
    'echo ${PWD#"$v"}; @',
)  # fmt: skip
NOISE = (
    *"\\'\"`#$;|&(){}<>!\n\t\r ",
    "\\\n",
    "\\\\",
    "\\ ",
    "$'",
    "${",
    "$(",
    "))",
    "\nE\n",
    "\u00a0",
    " # ",
    "; touch b",
)


def build(random, depth=3):
    if depth == 0 or random.random() < 0.25:
        return " ".join([random.choice(COMMANDS), *random.choices(ARGUMENTS, k=random.choice((0, 0, 0, 1, 2)))])
    first, *rest = random.choice(FRAMES).split("@")
    return first + "".join(build(random, depth - 1) + text for text in rest)


def commands(random):
    while True:
        command = build(random, random.randint(1, 3))
        for _ in range(random.choice((0, 0, 1, 1, 2, 3))):
            at = random.randint(0, len(command))
            command = command[:at] + random.choice(NOISE) + command[at + (random.random() < 0.2) :]
        yield command
