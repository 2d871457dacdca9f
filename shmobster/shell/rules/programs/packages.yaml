# Package managers.
npm:
  version: -v
  flags: -[galps] -w= --link --json --global --all --long --parseable --depth= --omit= --include= --workspace= --workspaces
    --prefix= --production --prod --dev --location= --silent --loglevel= --package-lock-only --audit-level= --no-color
    --searchlimit=
  online: install i ci add update up view info show v outdated audit search ping whoami publish exec dist-tag owner diff
  changes: install, i, ci, add, update, up, uninstall, remove, rm, publish, link, prune, dedupe, init, pack,
    config set|delete, pkg set
  secrets: token list
  commands:
    audit: {effect: read, reads: signatures, changes: fix}
    version: {operands: 0, does: changes the version}
    run|run-script: {operands: 0}
    test|t|start|exec|x|restart|stop: {effect: run}
  reads: >-
    ls, list, ll, la, view, info, show, v, outdated, explain, why, search, root, prefix, bin, ping, whoami, query, fund,
    help, diff, get, config get|list|ls, pkg get, dist-tag ls|list, owner ls, cache ls, sbom
  examples: npm ls -g --depth=0; npm audit --omit=dev; npm run
  counterexamples: |
    npm run build
    npm audit --json fix
    npm config set a b
pnpm:
  version: -v
  flags: -[rgPDw] -[FC]= --recursive --global --filter= --dir= --json --long --depth= --prod --dev --parseable --format=
    --audit-level=
  online: install i add update up view info outdated audit publish dlx
  changes: install, i, add, update, up, remove, rm, publish, link, prune, dedupe
  reads: ls, list, ll, why, outdated, view, info, audit, root, bin, licenses list|ls, config get|list,
    store path|status, pkg get
  examples: pnpm -r ls --depth 0
  counterexamples: pnpm audit --fix
yarn:
  version: -v
  flags: -[ARs] --silent --json --depth= --pattern= --level= --groups= --all --recursive
  online: install add upgrade up info outdated audit npm publish dlx
  changes: install, add, remove, upgrade, up, publish, link
  reads: list, why, info, outdated, audit, versions, licenses list, workspaces list|info, config get|list,
    cache dir|list, global list|dir|bin, npm info|audit
  examples: yarn why react
  counterexamples: |
    yarn
    yarn build
bun:
  version: -v --revision
  flags: --all --json
  online: install i add update outdated info audit x
  changes: install, i, add, remove, update
  reads: pm ls|bin|hash, outdated, why, info, audit
  examples: bun pm ls
  counterexamples: bun run a.ts
npx bunx pnpx uvx:
  effect: run
  is: network
  counterexamples: npx cowsay
pip pip*:
  is: helps
  version: -V
  flags: -[vq] --verbose --quiet --no-color --disable-pip-version-check --no-cache-dir --isolated
  online: install download index wheel
  changes: install, uninstall, download, wheel, cache purge|remove, config set|unset
  commands:
    list:
      flags: -[el] --editable --local --user --format= --not-required --exclude= --exclude-editable --path= --pre
      forms:
        - {is: network, needs: -o -u --outdated --uptodate}
    show|freeze|check|inspect|debug|hash|help, index versions, config list|get|debug, cache dir|info|list:
      flags: -[fl] -r= --files --all --local --user --exclude= --exclude-editable --pre --json
  examples: pip3 list --outdated; pip show -f requests
  counterexamples: |
    pip list --log out.txt
    pip --python ./x list
    pip install --dry-run a
pipdeptree:
  flags: -[rfjal] -[pedw]= --reverse --freeze --json --json-tree --packages= --exclude= --depth= --warn=
  examples: pipdeptree -r -p idna
  counterexamples: pipdeptree --python ./x
uv:
  is: helps
  version: -V
  flags: -q --quiet --offline --no-cache --color=
  online: sync add lock run tool pip python publish build
  changes: sync, add, remove, venv, init, build, publish, pip install|uninstall|sync|compile, tool|python install
  commands:
    pip list|show|freeze|tree|check, python list|find|dir, tool list|dir, cache dir, self version, help:
      flags: --format= --outdated --system --files --depth= --invert --package= --only-installed --all-versions
        --show-paths -e --editable --exclude-editable --strict
    tree|export: {needs: --frozen --locked, flags: --depth= -d= --invert --package= --outdated --no-* --format=, does: can rewrite uv.lock}
    lock: {needs: --check --locked --dry-run}
    version: {operands: 0, flags: --short}
    run: {effect: run}
  examples: uv pip list; uv tree --frozen
  counterexamples: |
    uv tree
    uv version --bump patch
poetry pdm pipenv hatch rye:
  version: -V
  flags: --no-ansi
  online: install add update lock sync publish search
  changes: install, add, remove, update, lock, sync, build, publish
  reads: about, graph, search, source show, debug info
  commands:
    show|list|check|info, env info|list|show:
      flags: -[tolap] --tree --outdated --latest --all --why --only= --with= --without= --top-level --lock --path
        --full-path --json
    version: {operands: 0, flags: -s --short}
    config: {needs: --list, operands: 0}
  examples: poetry show --tree
  counterexamples: poetry version patch
pipx:
  flags: --short --json --include-injected
  online: install run upgrade inject
  reads: list, environment
  examples: pipx list --short
  counterexamples: pipx run a
conda mamba micromamba:
  version: -V
  flags: -[ea] -[npc]= --json --name= --prefix= --envs --export --explicit --no-builds --from-history --info --base
    --channel=
  online: install create update search
  changes: install, create, update, remove, clean
  reads: list, info, search, env list|export
  commands:
    config: {needs: --show --show-sources --get}
  examples: conda env list
  counterexamples: conda env export -f env.yml
gem:
  version: -v
  flags: -[adlrei] --all --details --local --remote --exact --installed --no-versions
  online: install update search outdated push
  changes: install, uninstall, update, push, cleanup
  reads: list, search, info, outdated, env, environment, which, contents, dependency, specification
  commands:
    sources: {flags: --list, operands: 0}
  examples: gem list -l rails
  counterexamples: gem sources --add https://example.com
bundle bundler:
  version: -v
  flags: --paths --path --name-only --strict --parseable --only-explicit
  online: install update outdated add
  changes: install, update, add, remove, lock
  reads: list, show, info, outdated, version, platform, config get|list
  examples: bundle list
  counterexamples: bundle exec rake
composer:
  version: -V
  flags: -[itDl] --installed --tree --direct --latest --locked --format= --no-dev --strict --no-plugins --no-scripts
    --no-ansi
  online: install update require outdated audit search
  changes: install, update, require, remove, dump-autoload
  reads: show, info, outdated, why, why-not, depends, prohibits, licenses, validate, audit, search, check-platform-reqs
  examples: composer show --direct
  counterexamples: composer run-script test
apt apt-get:
  version: -v
  flags: -[aq] --installed --upgradable --upgradeable --all-versions --manual-installed --names-only --full
  leading: -s --simulate --dry-run
  online: install update upgrade full-upgrade dist-upgrade download source changelog
  changes: update, download, source, clean
  reads: show, search, policy, depends, rdepends, showsrc, changelog
  commands:
    list: {is: inventory}
    install|remove|purge|upgrade|dist-upgrade|full-upgrade|autoremove:
      needs: -s --simulate --dry-run --just-print
      flags: -y --no-install-recommends
  examples: apt list --upgradable; apt-get install -s jq
  counterexamples: apt list -o APT::Update::Pre-Invoke::=x
apt-cache apt-mark apt-config apt-file:
  flags: -[nq] --names-only --installed --recurse --no-all-versions --full
  reads: search, show, showpkg, showsrc, policy, madison, depends, rdepends, pkgnames, stats, showhold, showmanual,
    showauto, dump, list
  examples: apt-cache policy jq
  counterexamples: apt-mark hold jq
dpkg dpkg-deb:
  needs: -[LsSpcIfV] --listfiles --status --search --contents --info --field --verify --print-architecture
    --print-foreign-architectures --compare-versions --audit
  flags: --no-pager
  forms:
    - {is: inventory, needs: -l --list --get-selections}
  examples: dpkg -L jq; dpkg -l
  counterexamples: dpkg -i a.deb
dpkg-query:
  is: inventory
  flags: any
  examples: dpkg-query -W -f='${Version}' jq
rpm:
  is: inventory
  flags: -[ailfpcdRv] --all --info --list --file --package --changelog --requires --provides --whatprovides
    --whatrequires --last --scripts
  needs: -[qV] --query --verify
  values: {--qf= --queryformat=: '(?!.*(%\(|lua))[^\0]*'}
  matches: (-[qV]|--query|--verify)[^%]*(--(qf|queryformat).*)?
  examples: rpm -qa --last
  counterexamples: |
    rpm -ivh a.rpm
    rpm -q --pipe 'touch x' a
dnf yum zypper:
  is: inventory
  flags: -[qC] --installed --available --all --showduplicates --cacheonly --security --enabled --upgrades
  online: install update upgrade check-update
  changes: install, update, upgrade, remove, erase, clean, makecache
  reads: list, info, search, provides, whatprovides, repolist, repoquery, check-update, deplist, updateinfo, repos,
    list-updates
  commands:
    history: {effect: read, reads: 'list, info'}
  examples: dnf list installed
  counterexamples: dnf history undo 3
apk:
  is: inventory
  flags: -[avLIeWu] --installed --upgradable --who-owns
  online: add update upgrade
  reads: info, list, search, policy, version, stats
  examples: apk info -v
  counterexamples: apk add jq
pacman:
  is: inventory
  flags: any
  matches: (-Q[a-z]*|-S[si]+|-F[lx]?)( [^-\s]\S*)*
  examples: pacman -Qi jq
  counterexamples: pacman -Syu
brew:
  version: -v --prefix --cellar --repository --cache
  flags: -[1v] --versions --formula --formulae --cask --json --installed --tree --verbose --pinned --desc --greedy
  online: install upgrade update search outdated
  changes: install, uninstall, upgrade, update, cleanup, link, unlink
  reads: list, ls, info, search, outdated, deps, uses, leaves, config, doctor, desc, services list|info
  commands:
    tap: {operands: 0}
  forms:
    - {needs: --prefix --cellar, operands: 1, matches: '--\w+ [\w@.-]+'}
  examples: brew info jq; brew --prefix openssl
  counterexamples: brew tap a/b
snap flatpak:
  is: inventory
  flags: --all --app --runtime
  reads: list, info, find, search, version, services, connections, changes, remotes
  examples: snap list
  counterexamples: snap refresh
? pyenv rbenv nodenv goenv jenv tfenv nvm fnm volta asdf mise sdk
: flags: --bare --json --installed --lts --short
  reads: versions, version, version-name, ls, list, current, which, where, root, prefix, ls-remote, plugin list|ls
  commands:
    local|global: {operands: 0}
  examples: pyenv versions; asdf current
  counterexamples: pyenv local 3.12
rustup:
  version: -V
  flags: -v --installed --verbose --toolchain=
  online: update install check
  changes: update, install
  reads: show, which, check, toolchain|target|component|override list
  commands:
    default: {operands: 0}
  examples: rustup target list --installed
  counterexamples: rustup default nightly
update-alternatives alternatives:
  needs: --list --display= --query= --get-selections
  examples: update-alternatives --display java
  counterexamples: update-alternatives --set java a
nix-env:
  needs: -q --query --list-generations
  flags: -[aP] --installed
  examples: nix-env -q
  counterexamples: nix-env -i jq
cabal stack opam luarocks port conan vcpkg:
  flags: --installed
  reads: list, installed
  examples: opam list
  counterexamples: opam install a
pip-licenses:
  flags: --format= --order= --summary --with-urls
  examples: pip-licenses --summary
  counterexamples: pip-licenses --output-file a
debsums:
  is: inventory
  flags: -[acsel]
  examples: debsums -c
  counterexamples: debsums -g
