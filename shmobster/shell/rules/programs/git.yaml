# Version control.
git:
  is: helps loads-project
  version: -v --exec-path --html-path --man-path
  leading: -C= -P --no-advice --no-pager --no-optional-locks --literal-pathspecs --no-replace-objects --git-dir= --work-tree= --bare
  values:
    -c=: >-
      (?i)(color\.[\w.]+|core\.(quotepath|abbrev|whitespace)|diff\.(renames|renamelimit|algorithm|noprefix|context|mnemonicprefix)|log\.(date|decorate|follow|mailmap)|status\.\w+|grep\.\w+|column\.\w+|advice\.\w+|safe\.directory|versionsort\.suffix)=.*|(core\.pager|pager\.\w+)=(cat|false)?|core\.fsmonitor=(false)?|log\.showsignature=false
  online: fetch pull push clone ls-remote
  changes: >-
    am, checkout, cherry-pick, commit-tree, filter-branch, filter-repo, gc, init, maintenance, merge, mergetool,
    pack-refs, read-tree, rebase, repack, restore, revert, switch, update-index, update-ref, write-tree
  commands:
    reset: {effect: change, does: moves the branch or discards changes}
    clone|pull: {effect: change, targets: urls}
    log|show|diff|whatchanged|diff-tree|diff-index|diff-files|cherry:
      is: shows-copies
      flags: &history >-
        -NUM -[puswbzcmrtRWaEFPigevqD] -[nSGLOI]= -[UMCBlX][=] --oneline --graph --decorate --all --branches --tags
        --remotes --glob= --exclude= --stat --stat-*= --numstat --shortstat --dirstat --summary --compact-summary
        --patch --raw --patch-with-* --name-only --name-status --format --pretty --abbrev --abbrev-commit --date=
        --relative-date --since= --after= --until= --before= --author= --committer= --grep= --invert-grep --all-match
        --regexp-ignore-case --extended-regexp --fixed-strings --perl-regexp --max-count= --skip= --merges --no-*
        --first-parent --follow --reverse --topo-order --date-order --author-date-order --left-right --left-only
        --right-only --cherry --cherry-pick --cherry-mark --boundary --ancestry-path --full-history --full-diff
        --simplify-* --sparse --dense --parents --children --source --count --objects --not --min-parents --max-parents
        --walk-reflogs --reflog --merge --merge-base --cached --staged --check --quiet --exit-code --color --color-words
        --color-moved --color-moved-ws= --word-diff --word-diff-regex= --unified --function-context --ignore-*
        --ignore-matching-lines= --diff-filter= --diff-algorithm= --diff-merges= --patience --histogram --minimal
        --find-renames --find-copies --find-copies-harder --find-object= --break-rewrites --pickaxe-* --relative
        --binary --full-index --text --submodule --src-prefix= --dst-prefix= --inter-hunk-context= --cc --root --notes
        --show-notes --show-signature --mailmap --use-mailmap --stdin --disk-usage --show-pulls --show-linear-break
        --since-as-filter= --grep-reflog= --full-name --anchored= --line-prefix= --indent-heuristic --default-prefix
        --remerge-diff --ours --theirs --base --encoding= --expand-tabs --decorate-refs= --include-untracked --missing
        --creation-factor= --output-indicator-* --ws-error-highlight= --timestamp --header --filter=
        --exclude-first-parent-only --decorate-refs-exclude= --basic-regexp --cumulative --unpacked
      writes: --output=
      runs: --ext-diff --textconv
      prints:
        names: ((-\d+|-n ?\d+|--(since|before|author|grep)=\S+) )*--(format|pretty)=(format:)?%[hH]( [^-]\S*)*( -- .*)?
    range-diff:
      flags: -[spw] -U[=] --stat --color --no-* --creation-factor= --left-only --right-only --dual-color --notes
    rev-list:
      flags: *history
      writes: --output=
      prints:
        numbers: --count( [^-]\S*)+|[^-]\S* --count
        names: ((-\d+|-n ?\d+|--(max-count|max-parents|before|since)=\S+|--(all|tags|reverse)|[^-\s]\S*)( |$))+(-- .*)?
    shortlog:
      flags: -NUM -[snec] -w[=] --summary --numbered --email --committer --group= --format --all --branches --since=
        --after= --until= --before= --author= --grep= --no-merges --merges --first-parent --max-count= --invert-grep
    ? status|ls-files|ls-tree|show-ref|show-branch|name-rev|count-objects|check-ignore|check-attr,
      check-mailmap|check-ref-format|var|version|patch-id|verify-pack|show-index|stripspace|get-tar-commit-id
    : flags: any
    merge-base:
      flags: any
      prints: {names: .*}
    rev-parse:
      flags: any
      prints:
        names: ((--(short(=\d+)?|abbrev-ref|verify|show-toplevel|git-dir|symbolic-full-name)|[^-\s\0][^\s\0]*)( |$))+
    describe:
      flags: any
      prints: {names: '((--(tags|always|long|dirty|abbrev=\d+|exact-match|match)|[^-\s]\S*)( |$))*'}
    blame|annotate:
      is: shows-copies
      flags: -[blstpcfnewk] -[LS]= -[MC][=] --porcelain --line-porcelain --incremental --date= --since= --show-* --root
        --reverse --first-parent --ignore-rev= --ignore-revs-file= --abbrev --color-* --contents= --no-*
    grep:
      is: shows-copies
      flags: -NUM -[aiIwvhHEGPFnlLzocpWqr] -[efABCm]= --cached --untracked --no-* --recurse-submodules --ignore-case
        --word-regexp --invert-match --full-name --*-regexp --fixed-strings --line-number --column --files-with-matches
        --files-without-match --name-only --only-matching --count --color --break --heading --show-function --context=
        --function-context --and --or --not --all-match --quiet --max-depth= --max-count= --threads= --exclude-standard
        --text --null --recursive --after-context= --before-context=
      runs: -O[=] --open-files-in-pager --textconv
    cat-file:
      is: shows-copies
      flags: -[tspe] --batch --batch-check --batch-all-objects --buffer --unordered
    verify-commit|verify-tag:
      flags: -v --raw --verbose
    fsck:
      flags: --full --strict --unreachable --dangling --no-* --connectivity-only --name-objects --verbose --progress
      writes: --lost-found
    branch:
      flags: -[arvi] --all --remotes --verbose --sort= --format= --color --no-color --column --no-column --abbrev
        --no-abbrev --show-current --ignore-case --omit-empty
      writes: -[dDmMcCft] -u= --delete --move --copy --force --set-upstream-to= --unset-upstream --edit-description
      operands: 0
      does: creates a branch
      prints: &ref-names
        names: --show-current|(-[ar] |--sort=\S+ )*--format=%\(refname(:short)?\)( refs/\S+| --sort=\S+)*
      forms:
        - needs: -l --list --contains --no-contains --merged --no-merged --points-at=
    for-each-ref: {flags: any, prints: *ref-names}
    merge-tree: {matches: '[^-]\S* [^-]\S* [^-]\S*', flags: any}
    tag:
      flags: -i --sort= --format= --color --column --no-column --ignore-case
      writes: -[adfs] -[mFu]= --delete --force --annotate --sign
      operands: 0
      does: creates a tag
      prints: {names: '(--sort=\S+)?'}
      forms:
        - needs: -[lv] -n[=] --list --verify --contains --no-contains --merged --no-merged --points-at
    config:
      is: ordered
      flags: -z -f= --global --system --local --worktree --file= --blob= --show-origin --show-scope --name-only --null
        --bool --int --path --type= --default= --includes --no-includes
      writes: -e --edit --add --unset --unset-all --replace-all --rename-section --remove-section
      effect: read
      operands: 1
      operand: \w[\w-]*\..+
      does: sets a value
      changes: set, unset, edit, rename-section, remove-section
      commands:
        get|list: {flags: --all --regexp}
      forms:
        - needs: -l --list --get --get-all --get-regexp --get-urlmatch --get-color --get-colorbool
          operand: (?!-).*
    remote:
      effect: read
      flags: -v --verbose
      prints: {names: ''}
      changes: add, rename, remove, rm, set-head, set-branches, set-url
      commands:
        get-url: {flags: --push --all}
        show: {flags: -n, is: network, targets: urls, operand: '(?!\w+::).*'}
        update: {effect: change, is: network}
        prune: {needs: -n --dry-run, is: network}
    ls-remote:
      flags: -[htqb] --heads --branches --tags --refs --quiet --symref --exit-code --get-url --sort=
      runs: --upload-pack= --exec= -u=
      targets: urls
      operand: (?!\w+::).*
    stash:
      effect: change
      changes: push, save, pop, apply, drop, clear, branch, create, store
      commands:
        list|show: {flags: *history, writes: --output=}
    reflog:
      effect: read
      changes: expire, delete, drop, write
      reads: list, exists
      commands:
        show: {flags: *history, writes: --output=}
      forms:
        - flags: *history
          operand: (?!(expire|delete|drop|write)$)[^\0]*
    worktree:
      changes: add, remove, move, lock, unlock, repair
      commands:
        list: {flags: '-[vz] --porcelain --verbose'}
        prune: {needs: -n --dry-run, flags: -v}
    submodule:
      effect: read
      flags: -q --quiet --cached --recursive
      reads: status, summary
      changes: init, deinit, sync, set-url, set-branch, absorbgitdirs
      commands:
        add|update: {effect: change, is: network, targets: urls}
        foreach: {effect: run}
    notes: {effect: read, flags: --ref=, reads: 'list, show, get-ref'}
    bisect: {reads: 'log, terms', changes: 'start, good, bad, new, old, skip, reset, run, replay'}
    sparse-checkout: {reads: list}
    rerere: {reads: 'status, diff, remaining'}
    bundle: {reads: 'verify, list-heads'}
    lfs:
      flags: -[lsna] --long --size --name-only --all --json --porcelain
      reads: ls-files, status, env, version
      commands:
        track: {operands: 0}
        pull|fetch|push: {effect: change, is: network}
    symbolic-ref:
      flags: -q --quiet --short
      operands: 1
      does: moves a reference
      prints: {names: .*}
    hash-object: {flags: -t= --stdin --no-filters, writes: -w}
    clean: {needs: -n --dry-run, flags: '-[dxXfq] -e= --exclude= --force', does: deletes files}
    add|rm|mv|prune: {needs: -n --dry-run, flags: '-[Aurvf] --all --cached --update --verbose'}
    commit: {does: makes a commit, needs: --dry-run, flags: -a -m= --all --short --porcelain --amend}
    push|fetch:
      effect: change
      targets: urls
    apply:
      needs: --check --stat --numstat --summary
      flags: -[vR] -p= --verbose --reverse --cached --index --ignore-whitespace --whitespace= --directory=
      writes: --apply
    format-patch: {needs: --stdout, flags: -NUM --no-* --root --stat, does: writes files}
    archive: {flags: -l --list --prefix=, values: {--format=: tar|zip|tgz|tar\.gz}, writes: -o= --output=}
    interpret-trailers: {flags: --parse --only-trailers --unfold --trailer=, writes: --in-place}
    replace: {needs: -l --list}
    help: {flags: '-[agc] --all'}
  examples: |
    git -C a --no-pager -c color.ui=never log -5 --format=%h -S needle -- src
    git branch -r --contains abc; git tag -l 'v*'; git config user.name; git reflog -3 main
    git diff $(git merge-base main HEAD)..HEAD --stat
    git shortlog -sne; git shortlog -n -s --since=1.week
  counterexamples: |
    git branch topic
    git branch --list -D topic
    git tag v1
    git config user.name me
    git config user.name --list
    git log --outp=a
    git shortlog -n --output=a
    git reflog expire --all
    git -c core.pager=./x log
    git clean -n --no-dry-run -f
    git clean -f -e -n
    git log "$rev"
    git stash -- list
tig gitk lazygit pre-commit git-filter-repo:
  effect: run
  counterexamples: pre-commit run -a
hg:
  flags: -[vqpGamrdun] -[lRT]= --rev= --limit= --template= --stat --graph --patch
  reads: status, st, log, diff, summary, id, identify, branches, heads, tags, annotate, blame, root, paths, files,
    parents
  examples: hg log -l 5
  counterexamples: hg log --config 'hooks.pre-log=touch x'
svn:
  flags: -[vquR] -[rcl]= --verbose --limit= --revision= --xml --summarize --show-item=
  targets: urls
  reads: status, st, log, diff, info, list, ls, cat, blame, proplist, propget
  examples: svn log -l 5
  counterexamples: svn diff --diff-cmd ./x
git-sizer:
  flags: -[vj] --verbose --json --no-progress
  examples: git-sizer -v
dvc:
  flags: --json
  reads: status, diff, dag, version, remote list, metrics|params show|diff
  examples: dvc remote list
  counterexamples: dvc repro
