# Package managers.
npm:
  ecosystem: npm
  manifests: package.json .npmrc
  locks: npm-shrinkwrap.json package-lock.json
  chdir: &node-chdir --prefix -C --dir --cwd
  version: -v
  flags: -[galps] -w= --link --json --global --all --long --parseable --depth= --omit= --include= --workspace= --workspaces
    --prefix= --production --prod --dev --location= --silent --loglevel= --package-lock-only --audit-level= --no-color
    --searchlimit=
  takes: &npm-takes -C= --registry= --cache= --tag= --cpu= --os= --libc= --proxy= --https-proxy= --cafile= --only= --also=
    --install-strategy= --save-prefix= --before= --otp= --userconfig= --globalconfig= --scope= --script-shell=
    --package= --call= --fetch-retries= --fetch-timeout= --maxsockets= --node-options= --min-release-age=
    --lockfile-version= --access= --loglevel= --prefix= --workspace= -w= --omit= --include=
  online: view info show v outdated audit search ping whoami publish dist-tag owner diff
  changes: uninstall, remove, rm, publish, link, prune, dedupe, pack, config set|delete, pkg set
  secrets: token list
  commands:
    ? install|i|in|ins|inst|insta|instal|isnt|isnta|isntal|isntall|add|it|install-test,
      ci|clean-install|ic|install-clean|isntall-clean|cit|install-ci-test
    : &add {effect: change, does: installs packages, installs: packages-or-project}
    update|up|upgrade: &upgrade {effect: change, does: upgrades packages, installs: upgrades}
    create|init|innit: {effect: change, does: starts a project, installs: initializer}
    exec|x: {effect: run, installs: missing-tool, launches: 0, takes: -c=}
    audit: {effect: read, reads: signatures, changes: fix}
    version: {operands: 0, does: changes the version}
    run|run-script: {operands: 0, does: runs one of the project's scripts}
    test|t|start|restart|stop: {effect: run}
  reads: >-
    ls, list, ll, la, view, info, show, v, outdated, explain, why, search, root, prefix, bin, ping, whoami, query, fund,
    help, diff, get, config get|list|ls, pkg get, dist-tag ls|list, owner ls, cache ls, sbom
  examples: npm ls -g --depth=0; npm audit --omit=dev; npm run
  counterexamples: |
    npm run build
    npm audit --json fix
    npm config set a b
    npm view a --registry https://example.com
pnpm:
  ecosystem: npm
  manifests: package.json .npmrc
  locks: pnpm-lock.yaml
  chdir: *node-chdir
  version: -v
  flags: -[rgPDw] -[FC]= --recursive --global --filter= --dir= --json --long --depth= --prod --dev --parseable --format=
    --audit-level=
  takes: &pnpm-takes --registry= --loglevel= --cache-dir= --tag= --cpu= --os= --libc= --filter-prod= --prefix= --store-dir=
    --virtual-store-dir= --global-dir= --modules-dir= --lockfile-dir= --reporter= --package= --allow-build=
    --network-concurrency= --child-concurrency= --save-prefix= --package-import-method= --save-catalog-name=
  online: view info outdated audit publish
  changes: remove, rm, publish, link, prune, dedupe
  commands:
    install|i|add|ci: *add
    update|up|upgrade: *upgrade
    create: &create {effect: change, does: starts a project, installs: initializer, is: ordered}
    dlx: &dlx {effect: run, installs: tool, launches: 0, is: ordered, takes: -p=}
    exec: &launch {effect: run, launches: 0, is: ordered}
  reads: ls, list, ll, why, outdated, view, info, audit, root, bin, licenses list|ls, config get|list,
    store path|status, pkg get
  examples: pnpm -r ls --depth 0
  counterexamples: pnpm audit --fix
yarn yarnpkg:
  ecosystem: npm
  manifests: package.json .npmrc
  locks: yarn.lock
  chdir: *node-chdir
  version: -v
  default: install
  flags: -[ARs] --silent --json --depth= --pattern= --level= --groups= --all --recursive
  takes: --registry= --tag= --proxy= --https-proxy= --cwd= --modules-folder= --cache-folder= --global-folder= --mutex=
    --network-timeout= --network-concurrency= --mode= --prefix= --package=
  online: info outdated audit npm publish
  changes: remove, publish, link
  commands:
    install|add, global add, workspace * add|install: *add
    upgrade|up, global upgrade, workspace * upgrade|up: *upgrade
    create: *create
    dlx: *dlx
    exec: *launch
  reads: list, why, info, outdated, audit, versions, licenses list, workspaces list|info, config get|list,
    cache dir|list, global list|dir|bin, npm info|audit
  examples: yarn why react
  counterexamples: |
    yarn
    yarn build
bun:
  ecosystem: npm
  manifests: package.json .npmrc
  locks: bun.lock
  chdir: *node-chdir
  version: -v --revision
  flags: --all --json
  takes: -F= --registry= --cache-dir= --tag= --omit= --cpu= --os= --cafile= --cwd= --filter= --backend= --config=
    --linker= --network-concurrency= --package=
  online: outdated info audit
  changes: remove
  commands:
    install|i|add|a|ci: *add
    update: *upgrade
    create: *create
    x: {effect: run, installs: missing-tool, launches: 0, is: ordered, takes: -p=}
  reads: pm ls|bin|hash, outdated, why, info, audit
  examples: bun pm ls
  counterexamples: bun run a.ts
npx bunx:
  ecosystem: npm
  manifests: package.json .npmrc
  chdir: *node-chdir
  effect: run
  installs: missing-tool
  launches: 0
  is: ordered
  flags: -[pc]=
  takes: *npm-takes
  counterexamples: npx cowsay
pnpx:
  ecosystem: npm
  effect: run
  installs: tool
  launches: 0
  is: ordered
  flags: -p=
  takes: *pnpm-takes
  counterexamples: pnpx cowsay
corepack:
  effect: run
  launches: 0
  is: ordered
  counterexamples: corepack enable
pip pip*:
  ecosystem: pypi
  is: helps
  version: -V
  flags: -[vq] --verbose --quiet --no-color --disable-pip-version-check --no-cache-dir --isolated
  takes: --python= --cache-dir= --trusted-host= --keyring-provider= --log= --proxy= --retries= --resume-retries=
    --timeout= --default-timeout= --exists-action= --cert= --client-cert= --use-feature= --use-deprecated=
  online: index
  changes: uninstall, cache purge|remove, config set|unset
  commands:
    install|download|wheel: &pip-install
      effect: change
      does: installs packages
      installs: packages
      takes: -[rcfiCetdw]= --requirement= --constraint= --find-links= --index-url= --extra-index-url= --config-settings=
        --group= --build-constraint= --python-version= --editable= --target= --dest= --wheel-dir= --platform=
        --implementation= --abi= --root= --prefix= --src= --upgrade-strategy= --global-option= --install-option=
        --no-binary= --only-binary= --progress-bar= --report= --root-user-action= --uploaded-prior-to= --pypi-url=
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
  ecosystem: pypi
  manifests: pyproject.toml
  chdir: &uv-chdir --directory --project
  is: helps
  version: -V
  flags: -q --quiet --offline --no-cache --color=
  takes: &uv-takes -[rcfiCpPwb]= --requirement= --constraint= --find-links= --index-url= --extra-index-url=
    --config-settings= --python= --group= --cache-dir= --trusted-host= --keyring-provider= --build-constraint=
    --python-version= --requirements= --constraints= --overrides= --override= --build-constraints= --index= --extra=
    --default-index= --index-strategy= --optional= --package= --rev= --tag= --branch= --marker= --bounds= --from=
    --with= --with-editable= --with-requirements= --with-executables-from= --upgrade-package= --reinstall-package=
    --refresh-package= --resolution= --prerelease= --fork-strategy= --exclude-newer= --exclude-newer-package=
    --link-mode= --config-setting= --no-build-package= --no-binary-package= --no-build-isolation-package=
    --no-install-package= --no-group= --only-group= --no-extra= --python-platform= --python-preference= --directory=
    --project= --config-file= --env-file= --allow-insecure-host= --torch-backend= --color=
  online: lock tool pip python publish build
  changes: remove, venv, init, build, publish, pip uninstall|compile, python install
  commands:
    pip list|show|freeze|tree|check, python list|find|dir, tool list|dir, cache dir, self version, help:
      flags: --format= --outdated --system --files --depth= --invert --package= --only-installed --all-versions
        --show-paths -e --editable --exclude-editable --strict
    pip install: *pip-install
    pip sync: {effect: change, does: installs packages, installs: requirements, takes: -t= --target= --prefix=}
    add: {effect: change, does: installs packages, installs: packages, locks: uv.lock, takes: -m= --script=}
    sync: {effect: change, does: installs packages, installs: project, locks: uv.lock, takes: --script=}
    tool install: {effect: change, does: installs packages, installs: packages}
    tool run: {effect: run, installs: tool, launches: 0, is: ordered}
    run: {effect: run, installs: project, locks: uv.lock, launches: 0, is: ordered fetches-missing}
    tree|export: {needs: --frozen --locked, flags: --depth= -d= --invert --package= --outdated --no-* --format=, does: can rewrite uv.lock}
    lock: {needs: --check --locked --dry-run}
    version: {operands: 0, flags: --short}
  examples: uv pip list; uv tree --frozen
  counterexamples: |
    uv tree
    uv version --bump patch
uvx:
  ecosystem: pypi
  chdir: *uv-chdir
  effect: run
  installs: tool
  launches: 0
  is: ordered
  takes: *uv-takes
  counterexamples: uvx ruff
poetry:
  ecosystem: pypi
  manifests: pyproject.toml
  locks: poetry.lock
  chdir: -C --directory -P --project
  version: -V
  flags: --no-ansi
  takes: -[GECP]= --group= --extras= --directory= --project= --source= --python= --platform= --markers= --with=
    --without= --only=
  online: &poetry-online lock publish search
  changes: &poetry-changes remove, lock, build, publish
  reads: &poetry-reads about, graph, search, source show, debug info
  commands:
    show|list|check|info, env info|list|show: &poetry-show
      flags: -[tolap] --tree --outdated --latest --all --why --only= --with= --without= --top-level --lock --path
        --full-path --json
    version: {operands: 0, flags: -s --short}
    config: {needs: --list, operands: 0}
    add, self add: &py-add {effect: change, does: installs packages, installs: packages, takes: --optional=}
    install|sync: &py-sync {effect: change, does: installs packages, installs: project}
    update: *upgrade
    run: *launch
  examples: poetry show --tree
  counterexamples: poetry version patch
pdm hatch rye:
  ecosystem: pypi
  manifests: pyproject.toml
  chdir: -p --project
  version: -V
  flags: --no-ansi
  takes: -[GpLek]= --group= --with= --without= --project= --lockfile= --editable= --skip= --venv= --strategy=
    --features= --env=
  online: *poetry-online
  changes: *poetry-changes
  reads: *poetry-reads
  commands:
    show|list|check|info, env info|list|show: *poetry-show
    version: {operands: 0, flags: -s --short}
    config: {needs: --list, operands: 0}
    add, self add: *py-add
    install|sync: *add
    update: *upgrade
    run: *launch
  examples: pdm list --tree
  counterexamples: pdm add a
pipenv:
  ecosystem: pypi
  manifests: Pipfile
  version: -V
  takes: -[riec]= --requirements= --index= --editable= --categories= --python= --pypi-mirror= --extra-pip-args=
  online: *poetry-online
  changes: uninstall, lock, clean
  reads: graph
  commands:
    check: {}
    install|sync|update|upgrade: *add
    run: *launch
  examples: pipenv graph
  counterexamples: pipenv install a
pipx:
  ecosystem: pypi
  flags: --short --json --include-injected
  takes: -[ir]= --index-url= --python= --pip-args= --spec= --suffix= --preinstall= --with= --backend= --requirement=
  online: upgrade
  reads: list, environment
  commands:
    install, inject *: {effect: change, does: installs packages, installs: packages}
    runpip * install: *pip-install
    run: {effect: run, installs: tool, launches: 0, is: ordered}
  examples: pipx list --short
  counterexamples: pipx run a
claude codex gemini qwen cursor-agent:
  effect: run
  commands:
    mcp add: {effect: change, does: adds an MCP server, launches: 1, is: ordered server, takes: '-[setH]= --scope= --env= --transport= --header= --url= --timeout='}
    mcp add-json: {effect: change, does: adds an MCP server, is: server}
  counterexamples: claude mcp add a -- npx a
conda mamba micromamba:
  version: -V
  flags: -[ea] -[npc]= --json --name= --prefix= --envs --export --explicit --no-builds --from-history --info --base
    --channel=
  online: install create update search
  changes: install, create, update, remove, clean
  reads: list, info, search, env list|export
  commands:
    config: {needs: --show --show-sources --get}
    run: *launch
  examples: conda env list
  counterexamples: conda env export -f env.yml
gem:
  ecosystem: rubygems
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
  ecosystem: rubygems
  manifests: Gemfile
  version: -v
  flags: --paths --path --name-only --strict --parseable --only-explicit
  online: install update outdated add
  changes: install, update, add, remove, lock
  reads: list, show, info, outdated, version, platform, config get|list
  commands:
    exec: *launch
  examples: bundle list
  counterexamples: bundle exec rake
composer:
  ecosystem: packagist
  manifests: composer.json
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
