# The shell's builtins, and programs that start another command.
'true false : sleep':
  flags: any
  check: prints-nothing
  examples: sleep 0.5 || true
exit return break continue shift type dirs jobs times help clear tty caller:
  flags: -[aftpPlvnrs] -NUM
  is: ordered
  examples: type -a ls; exit 1
  counterexamples: jobs -x touch x
cd pushd popd:
  is: names-only
  flags: any
  prints: {names: '[^-]*'}
  examples: cd "$dir" && pushd src && popd
pwd:
  flags: -[LP]
  prints: {names: .*}
  examples: git -C "$(pwd)" status
echo:
  is: names-only
  flags: any
  check: echo
  examples: echo -e "a\tb $x"
  counterexamples: echo -i | xargs sed s/a/b/ f
printf:
  is: ordered
  writes: -v=
  check: printf
  examples: printf '%s\n' "$x" -v
  counterexamples: |
    printf -v PATH bin
    printf '%n' PATH
'test [':
  is: names-only
  flags: any
  check: test
  examples: '[ -f "$f" ] && [ "$a" = "$b" ] && test -v HOME'
  counterexamples: test -v 'a[$(touch x)]'
read:
  flags: -[rse] -[adnNptu]=
  env: IFS
  check: sets-variables
  examples: read -r -d '' a b
  counterexamples: |
    read PATH
    read 'a[$(touch x)]'
mapfile readarray:
  flags: -t -[dnOsu]=
  runs: -C=
  check: sets-variables
  examples: mapfile -t lines < a.txt
  counterexamples: mapfile -C 'touch x' -c 1 lines
unset:
  flags: -v
  check: sets-variables
  examples: unset line
  counterexamples: unset PATH
export local readonly declare typeset:
  is: environment
  flags: -[praF]
  check: sets-variables
  operand: '[a-z][a-z0-9]*'
  examples: export LC_ALL=C; declare -p
  counterexamples: |
    export PATH=bin
    export 'PATH=bin'
    declare -x GIT_DIR=x
    declare -a a='($(touch x))'
    declare -i n='a[$(touch x)]'
set:
  is: environment
  flags: any
  matches: '(([-+][euxvfE]*o( (pipefail|errexit|nounset|xtrace|noglob|errtrace|verbose))?|[-+][euxvfE]+)( |$))*(--( .*)?)?'
  examples: set -euo pipefail; set +x
  counterexamples: set -a
shopt:
  flags: -[supq]
  operand: globstar|dotglob|nocaseglob|nocasematch|failglob
  examples: shopt -s globstar dotglob
  counterexamples: |
    shopt -s expand_aliases
    shopt -s nullglob; rsync --exclude ./*.none -n a b
wait:
  flags: -n
  examples: ls & wait
history:
  operand: \d+
  examples: history 20
  counterexamples: history -w a
alias umask trap:
  flags: -[pSl]
  operands: 0
  examples: alias; umask
  counterexamples: |
    alias ls='touch x'
    trap 'touch x' EXIT
hash:
  flags: -[tl]
  examples: hash git 2>/dev/null
  counterexamples: hash -p ./tool ls
ulimit:
  is: sandbox
  flags: -[SHabcdefiklmnpqrstuvxPRT]
  operands: 0
  examples: ulimit -Hn
  counterexamples: ulimit -n 4096
compgen:
  is: inventory
  flags: -[abcdefgjksuv] -A=
  examples: compgen -c
  counterexamples: compgen -C 'touch x'
command:
  is: transparent
  flags: -[pvV]
  wraps: 0
  check: command
  prints: {names: '-v \S+'}
  examples: command -v rm && command ls
  counterexamples: command rm x
builtin busybox toybox setsid chronic unbuffer:
  wraps: 0
  examples: builtin echo hi; busybox ls
  counterexamples: busybox rm x
exec:
  wraps: 0
  examples: exec ls
  counterexamples: exec -a rm busybox ls
nohup:
  is: incidental
  wraps: 0
  effect: change
  does: can write nohup.out
  counterexamples: nohup ls
flock:
  is: incidental
  flags: -[nsx] -w=
  wraps: 1
  effect: change
  does: creates its lock file
  counterexamples: flock a.lock ls
time:
  is: transparent
  flags: -[pvq] -f= --format= --verbose --portability --quiet
  writes: -o= --output=
  wraps: 0
  examples: /usr/bin/time -v ls
  counterexamples: time -o times.txt ls
timeout gtimeout:
  is: transparent
  flags: -[ks]= -[vfp] --signal= --kill-after= --preserve-status --foreground --verbose
  wraps: 1
  examples: timeout -s KILL 5 tail -f a.log
  counterexamples: timeout 5 rm x
nice:
  is: transparent
  flags: -n= --adjustment= -NUM
  wraps: 0
  examples: nice -n 19 du -s .
  counterexamples: nice rm x
ionice:
  flags: -[cn]= -t --class= --classdata=
  wraps: 0
  examples: ionice -c3 du -s .
  counterexamples: ionice -c3 -p 1
stdbuf:
  flags: -[ioe]= --input= --output= --error=
  wraps: 0
  examples: stdbuf -oL grep a b
  counterexamples: stdbuf -oL tee x
taskset:
  flags: -c --cpu-list
  wraps: 1
  examples: taskset -c 0 ls
  counterexamples: taskset -p 1 100
sudo doas:
  is: never-routine
  version: -l -V
  flags: -[nHE] -[ug]= --user= --non-interactive
  wraps: 0
  examples: sudo -u postgres cat /etc/hosts
  counterexamples: |
    sudo rm x
    sudo -e /etc/hosts
    sudo -s
env:
  flags: -[i0v] -[uC]= --ignore-environment --null --unset= --chdir=
  runs: -S= --split-string=
  is: ordered transparent environment
  check: env
  examples: env; env -u PAGER LC_ALL=C sort a
  counterexamples: |
    env LD_PRELOAD=a.so ls
    env -S 'touch x'
    env - rm x
xargs:
  flags: -[0rtx] -[adEILnPs]= -[eil][=] --null --no-run-if-empty --verbose --exit --arg-file= --delimiter= --max-args=
    --max-procs= --max-chars= --max-lines --replace --eof
  is: ordered
  check: xargs
  examples: |
    ls | xargs -I{} wc -l {}
    find . -print0 | xargs -0 sed -n 1p
  counterexamples: |
    xargs sort < names
    ls | xargs -I{} sh -c 'cat {}'
    ls | xargs env
bash sh dash:
  flags: -[cneuxvs] --norc --noprofile
  values: {-o=: pipefail|errexit|nounset|xtrace}
  is: interpreter shell ordered
  inline: -c
  check: shell
  examples: bash -euo pipefail -c 'ls | wc -l'; sh -n a.sh
  counterexamples: |
    sh -c '[[ a > b ]]'
    sh -c 'ls &>/dev/null touch x'
    bash -lc ls
    bash -n +n a.sh
zsh ksh ash fish:
  needs: -n
  does: runs a script
  is: interpreter shell ordered
  inline: -c
  takes: -o=
  check: shell
  operand: '[^+].*'
  examples: zsh -n a.zsh
  counterexamples: zsh -c ls
eval:
  is: interpreter
  flags: any
  check: eval
  examples: eval 'ls -l'
  counterexamples: eval "$x"
watch:
  flags: -[bcegtwxp] -d[=] -n= --interval= --differences --color --no-title --exec --errexit --chgexit --precise
  is: ordered
  check: watch
  examples: watch -n 2 'ls | wc -l'
  counterexamples: watch rm x
source .:
  effect: run
  is: interpreter ordered
  counterexamples: source ./env.sh
retry:
  effect: run
  launches: 0
  is: ordered
  takes: -[dt]= --delay= --times= --until= --while=
  counterexamples: retry ls
su runuser chroot nsenter unshare parallel entr at batch script strace ltrace gdb lldb valgrind hyperfine:
  effect: run
  counterexamples: su -c ls
cmd:
  effect: run
  launches: 1
  is: ordered
  counterexamples: cmd /c dir
