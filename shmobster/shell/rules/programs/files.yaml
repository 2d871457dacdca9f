# Files and directories: listing, searching, comparing, checksums.
ls dir vdir gls exa eza lsd du stat readlink namei pathchk lsattr getfacl getfattr getcap mountpoint filefrag:
  is: names-only
  flags: any
  prints:
    numbers: (-c ?|--format=)%[sYXZWuhi] \S+
  examples: ls -la $dir; stat -c %s a; du -sh *
realpath:
  flags: any
  prints: {paths: '[^-]\S*'}
  examples: realpath --relative-to=. a
basename dirname:
  flags: any
  examples: basename "$f" .py
which whereis:
  flags: any
  prints: {names: '[^-]\S*'}
  examples: which -a python3
cat:
  flags: any
  check: cat
  examples: cat -A $file
  counterexamples: cat a > b
cmp diff colordiff comm:
  flags: any
  examples: diff -ru a b
diff3:
  flags: -[AeE3xXimaT] -L= --merge --show-all --text --label=
  examples: diff3 -m a b c
  counterexamples: diff3 --diff-program=./x a b c
sdiff:
  flags: -[iEZbWBaltsdH] -[wI]= --width= --suppress-common-lines --ignore-case --ignore-all-space
  writes: -o= --output=
  examples: sdiff -s a b
  counterexamples: sdiff -o c a b
diffstat:
  flags: -[bcCklmqRstuv] -[fnNprw]=
  examples: git diff | diffstat -p1
  counterexamples: diffstat -o out
delta difft icdiff:
  flags: -[sn] -w= --side-by-side --line-numbers --width= --color= --display= --context= --no-gitconfig --check-only
  examples: difft --display inline a b
  counterexamples: delta --pager 'touch x' a b
? md5sum sha1sum sha224sum sha256sum sha384sum sha512sum b2sum b3sum cksum sum shasum md5 xxhsum xxh64sum crc32
: flags: any
  examples: sha256sum -c SUMS
file:
  flags: -[bcdhikLlNnprsvzZ0E] -[efFmP]= --brief --mime --mime-type --mime-encoding --dereference --uncompress
    --keep-going --extension --special-files --no-pad --print0 --files-from= --no-dereference
  writes: -C --compile
  examples: file -bi a.bin
  counterexamples: file -C -m magic
tree:
  is: names-only
  flags: -[adlfxqNQpugshDFvtcUrinCASXJ] -[LPIHT]= --gitignore --ignore-case --matchdirs --prune --noreport --charset=
    --filelimit= --si --du --inodes --device --dirsfirst --filesfirst --sort= --timefmt= --fromfile --info
  writes: -o= -R
  # tree takes a flag's value from the next word, and reads the rest of the cluster as more flags.
  matches: (?!(.* )?-[A-Za-z0-9]*[oR]).*
  forms:
    - values: {'-[LPIHT]=': '[^oR\0]*'}
  examples: tree -L 2 -I vendor; tree -L 1 src/*
  counterexamples: |
    tree -o tree.txt
    tree -Lo 2 tree.txt
find gfind bfs:
  is: names-only open-ended
  flags: any
  check: find
  examples: find . -name '-delete' -mtime -7 -exec grep -l a {} +
  counterexamples: |
    find . -delete
    find $dir -name a
    find . -exec cat {} \; -exec rm {} +
    find . -exec echo "$end" -delete -exec echo \;
fd fdfind:
  check: fd
  flags: -[HIusigFalLp01q] -[dteESocj]= --hidden --no-* --unrestricted --case-sensitive --ignore-case --glob --regex
    --fixed-strings --absolute-path --list-details --follow --full-path --print0 --max-depth= --min-depth=
    --exact-depth= --type= --extension= --exclude= --size= --changed-within= --changed-before= --newer= --older=
    --owner= --color= --threads= --max-results= --prune --quiet --search-path= --base-directory= --strip-cwd-prefix
    --one-file-system --and=
  examples: fd -e py -x wc -l
  counterexamples: |
    fd -e log -x rm
    fd -Hx rm
    fd -x echo \; -x rm
locate plocate mlocate:
  flags: any
  examples: locate -i nginx.conf
grep egrep fgrep ggrep pcregrep look:
  flags: any
  prints:
    numbers: -[ivEFw]*c[ivEFw]* [^-]\S*( [^-]\S*)?
    lines: (-[ivEFwx]+ )*[^-]\S*
  examples: grep -rn -e --output $dir
zgrep zegrep zfgrep bzgrep xzgrep zstdgrep zipgrep zcmp zdiff bzdiff xzdiff zipinfo:
  flags: any
  examples: zgrep -c ' 500 ' a.log.gz
rg:
  flags: -[abcFHhIiLlNnoPpqSsUuVvwxz0.] -[ABCdEefgjMmrTt]= --after-context= --before-context= --context= --regexp=
    --file= --glob= --iglob= --glob-case-insensitive --type= --type-not= --type-add= --type-list --max-count=
    --max-depth= --max-columns= --max-columns-preview --max-filesize= --replace= --encoding= --engine= --threads=
    --sort= --sortr= --color= --colors= --context-separator= --field-match-separator= --path-separator= --ignore-file=
    --no-* --binary --byte-offset --case-sensitive --column --count --count-matches --crlf --debug --files
    --files-with-matches --files-without-match --fixed-strings --follow --heading --hidden --ignore-case --include-zero
    --invert-match --json --line-buffered --line-number --line-regexp --multiline --multiline-dotall --null --null-data
    --one-file-system --only-matching --passthru --pcre2 --pretty --quiet --search-zip --smart-case --stats --text
    --trim --unrestricted --vimgrep --with-filename --word-regexp --sort-files --mmap --stop-on-nonmatch
    --maxdepth= --passthrough --unicode --ignore --messages --pcre2-version --ignore-vcs --auto-hybrid-regex --block-buffered
    --field-context-separator= --hyperlink-format= --regex-size-limit= --dfa-size-limit= --type-clear=
  runs: --pre= --hostname-bin=
  version: -V
  examples: rg -n -g '*.py' -e --pre src
  counterexamples: |
    rg --pre ./x a
    rg a *.py
ag ack:
  flags: -[acfFhHiklLnoQrRsSuUvwxz01] -[ABC][=] -[gGmt]= --after --before --context --count --column --hidden --ignore=
    --ignore-dir= --ignore-case --literal --depth= --type= --no* --color --group --heading --smart-case --stats
    --files-with-matches --files-without-matches --word-regexp --invert-match --python --js --ts --go --ruby --java
    --rust --php --cpp --cc --html --css --json --yaml --shell --markdown --perl --sql --vimgrep --list-file-types
  examples: ag --python -l TODO
  counterexamples: ack --pager='touch x' a
ast-grep:
  reads: run
  effect: read
  operand: .*[/.].*|src|lib
  flags: -[plrABC]= --pattern= --lang= --rewrite= --json --globs= --color=
  writes: -U --update-all -i --interactive
  examples: ast-grep -p 'print($A)' -l py src
  counterexamples: ast-grep -p a -r b -U
bat batcat:
  flags: -[ApnPfudLsS] -[lrHm]= --plain --number --show-all --language= --line-range= --highlight-line= --style=
    --color= --theme= --paging= --wrap= --tabs= --decorations= --diff --list-languages --list-themes --file-name=
    --no-pager --terminal-width=
  operand: (?!cache$).*
  examples: bat -p -r 1:20 a.py
  counterexamples: |
    bat cache --build
    bat --pager 'touch x' a
less more zless zmore:
  flags: -[NRrSFXiIEefmMnqsK] -NUM
  operand: (?!\+)[^\0].*|\+[GF\d]+
  examples: git log | less -R
  counterexamples: |
    less -o copy.txt
    less '+!touch x' a
dust duf:
  flags: any
  examples: dust -d 2
tokei:
  flags: any
  examples: tokei -o json src
scc:
  flags: -[cw] -[sifxnM]= --by-file --sort= --include-ext= --exclude-dir= --exclude-ext= --format= --no-* --wide
  examples: scc --by-file -s code
  counterexamples: scc -o report.txt
cloc:
  flags: --by-file --by-file-by-lang --exclude-dir= --exclude-ext= --exclude-lang= --include-lang= --include-ext= --json
    --yaml --csv --md --quiet --match-f= --not-match-f= --match-d= --not-match-d= --git
  values: {--vcs=: git}
  examples: cloc --vcs=git --exclude-dir=vendor
  counterexamples: cloc --out=a.txt .
fdupes jdupes:
  flags: -[rSmnq1f] --recurse --size --summarize
  examples: fdupes -r .
  counterexamples: fdupes -rdN .
tee:
  is: moves-files
  flags: -[aip] --append
  operand: /dev/(null|stdout|stderr)
  does: writes a file
  examples: ls | tee /dev/stderr
  counterexamples: ls | tee a
dd:
  is: never-routine
  operand: (if|bs|ibs|obs|count|skip|status|iflag|conv)=.*|of=/dev/(null|stdout)
  does: writes a file
  examples: dd if=a.img bs=512 count=1
  counterexamples: dd if=a of=b
rsync:
  needs: -n --dry-run --list-only
  flags: -[avrlptgoDzhciuPHAXRq] --archive --verbose --recursive --compress --checksum --itemize-changes --delete
    --stats --exclude= --include= --exclude-from= --progress --human-readable --update
  targets: urls
  operand: '[^:\0]+|\w[\w.@-]*:[\w./~-]*'
  examples: rsync -avn --delete a/ b/
  counterexamples: |
    rsync -a a/ b/
    rsync -n -e 'touch x' a host:b
patch:
  is: runs-input
  needs: --dry-run
  flags: -[RNstfl] -[pidF]= --strip= --input= --reverse --forward --verbose
  examples: patch --dry-run -p1 < a.patch
  counterexamples: patch --dry-run -o out -p1
rm shred trash trash-put unlink:
  effect: change
  is: moves-files never-routine
  does: deletes files
  counterexamples: rm a
chmod chown chgrp:
  effect: change
  is: moves-files never-routine
  does: changes who may use files
  counterexamples: chmod +x a
mv cp:
  effect: change
  is: moves-files open-ended
  does: changes files
  counterexamples: mv a b
? rmdir mkdir touch ln link chattr setfacl setfattr setcap install truncate
  mkfifo mknod mktemp split csplit fallocate sponge rename sync updatedb dos2unix unix2dos
: effect: change
  is: moves-files
  does: changes files
  counterexamples: mkdir a
vi vim nvim nano emacs ed ex code:
  effect: change
  does: edits files
  counterexamples: vim -c wq a
sha3sum sha3-256sum xxh32sum xxh128sum pdfgrep lsdiff filterdiff interdiff grepdiff zipdetails lsinitramfs fc-list fc-match:
  flags: -[acHhilnrRsvEFoqw] -[ABCpx]= --check --list --page-number --ignore-case --recursive
  examples: pdfgrep -in total a.pdf
ugrep ug:
  flags: -[abcEFGHhIiLlnoPqRrsvwxz] -[ABCefgmOt]= --include= --exclude= --exclude-dir= --color --hidden --json --bool
  examples: ugrep -rn -t py a
  counterexamples: ugrep --filter='*:touch x' a
ncdu:
  flags: -[xqre012] --exclude= --exclude-caches --exclude-kernfs --si --color=
  values: {-o=: '-'}
  check: silent
  examples: ncdu -o- .
  counterexamples: ncdu -o a .
pv:
  flags: -[pterabnlqW] -[sLN]=
  examples: pv a | wc -c
  counterexamples: pv -o b a
hashdeep md5deep sha256deep:
  flags: -[rlbeavsz] -[ck]=
  examples: hashdeep -r .
  counterexamples: hashdeep -W out .
inotifywait:
  flags: -[mrq] -[et]= --format= --timefmt= --exclude=
  examples: inotifywait -m -e modify .
  counterexamples: inotifywait -o log .
