# Interpreters, compilers and build tools.
python python* pypy pypy* py:
  is: interpreter ordered
  inline: -c -m
  flags: any -[WX]=
  version: -V -VV
  check: python
  examples: python3.12 -V; python3 -m platform
  counterexamples: python3 -c 'print(1)'
platform.py site.py:
  flags: --user-site --user-base
  examples: python3 -m site --user-site
node nodejs:
  version: -v
  needs: -c --check
  does: runs code
  is: interpreter ordered
  inline: -e -p --eval --print
  takes: -r= --require= --import= --loader= --env-file=
  examples: node --check a.js
  counterexamples: |
    node a.js --check
    node -r ./a.js --check b.js
deno:
  manifests: deno.json
  version: -V
  reads: info
  commands:
    fmt: {needs: --check}
  examples: deno fmt --check
  counterexamples: deno run a.ts
ruby:
  version: -v
  needs: -c
  flags: -w
  does: runs code
  is: interpreter ordered
  inline: -e
  takes: -[rI]=
  examples: ruby -wc a.rb
  counterexamples: ruby -r ./a -c b.rb
perl:
  is: interpreter
  inline: -e -E
  version: -v -V
  flags: any
  check: perl
  examples: perl -ne 'print $1 if /id=(\d+)/' a.log; perl -pe 's/a+/b/g' a.txt
  counterexamples: |
    perl -pi -e 's/a/b/' a
    perl -pe 's/a/`touch x`/e' a
    perl -pe 's/a/@{[unlink 1]}/' a
    perl -ne 'print if /(?{unlink 1})/' a
    perl -ne print 'touch x|'
    perl -c a.pl
php:
  version: -v -m -i --ini
  needs: -l
  does: runs code
  is: interpreter ordered
  inline: -r
  examples: php -l a.php; php -m
  counterexamples: php -r 'unlink("a");'
go:
  ecosystem: go
  manifests: go.mod
  is: whole-words
  online: get install mod
  changes: get, install, fmt, fix, clean, mod download|vendor|init, work init|use|sync
  commands:
    version: {flags: -m -v}
    env: {flags: -json -changed, writes: -w -u, prints: {names: 'GO(PATH|ROOT|MODCACHE|OS|ARCH)'}}
    list: {flags: -m -u -json -f= -deps -test -e -versions -tags= -find -retracted, values: {-mod=: readonly|vendor}}
    doc: {flags: -all -src -short -u -c}
    mod graph|why|verify: {flags: -m}
    mod edit: {needs: -json -print}
    mod tidy: {needs: -diff}
    vet: {flags: -tags= -json -v}
    help: {}
    run|test|build|generate|tool: {effect: run}
  examples: go list -m all; go env GOPATH
  counterexamples: |
    go env -w GOFLAGS=-x
    go vet -vettool=./x .
    go list -toolexec ./x -export .
cargo:
  ecosystem: crates
  manifests: Cargo.toml
  version: -V --list
  flags: -q --quiet --offline --locked --frozen --manifest-path= --color=
  online: install update add fetch search publish build test run check
  changes: update, add, remove, clean, fix, new, init, publish
  reads: version, locate-project, pkgid, verify-project, read-manifest, help
  commands:
    tree|metadata|search|info:
      flags: -d -[ipe]= --duplicates --invert= --package= --edges= --depth= --prefix= --format-version= --no-deps
        --workspace --all-features --features= --target= --limit= --no-default-features --no-dedupe
    install: {needs: --list, operands: 0}
    fmt: {flags: any, matches: '(--all )?(-- )?--check( --all)?', does: rewrites files}
    build|check|test|run: {effect: run, is: fetches-missing}
    bench|clippy|doc: {effect: run}
  examples: cargo tree -d; cargo fmt --all -- --check
  counterexamples: cargo clippy
rustc:
  version: -V -vV
  flags: -[vV] --version --verbose --explain=
  values: {--print=: '[a-z-]+'}
  operands: 0
  examples: rustc --print sysroot
  counterexamples: rustc a.rs
dotnet:
  version: --info --list-sdks --list-runtimes
  flags: -g --global
  online: restore add
  reads: tool list, sdk check, nuget list source, sln list
  examples: dotnet --list-sdks
  counterexamples: dotnet build
java javac kotlin kotlinc scala swift erl:
  version: -version
  effect: run
  examples: java -version
  counterexamples: java -jar a.jar
jps:
  is: sandbox inventory
  flags: -[lmvq]
  examples: jps -l
gcc gcc* g++ cc c++ clang clang* clang++ ld:
  version: -v -dumpversion -dumpmachine -print-search-dirs
  effect: change
  does: writes what it builds
  examples: gcc -dumpmachine
  counterexamples: gcc a.c
pkg-config pkgconf:
  flags: --modversion --cflags --libs --list-all --exists --variable= --static --print-*
  examples: pkg-config --modversion openssl
make gmake:
  version: -v
  effect: run
  manifests: GNUmakefile makefile Makefile
  takes: -[Cf]= --directory= --file= --makefile=
  chdir: -C --directory
  examples: make -v
  counterexamples: make -n
mvn mvnw:
  is: network fetches-missing
  ecosystem: maven
  manifests: pom.xml
  version: -v
  effect: run
  examples: mvn -v
  counterexamples: mvn test
gradle gradlew:
  is: network fetches-missing
  ecosystem: maven
  manifests: build.gradle build.gradle.kts
  version: -v
  effect: run
  counterexamples: gradle tasks
task: {effect: run, manifests: Taskfile.yml Taskfile.yaml, counterexamples: task --list}
rake: {effect: run, manifests: Rakefile, counterexamples: rake -T}
tox: {effect: run, ecosystem: pypi, installs: project, is: fetches-missing, manifests: tox.ini pyproject.toml,
  counterexamples: tox -l}
nox: {effect: run, ecosystem: pypi, installs: project, is: fetches-missing, manifests: noxfile.py, counterexamples: nox -l}
invoke inv: {effect: run, manifests: tasks.py, counterexamples: invoke -l}
poe: {effect: run, manifests: pyproject.toml, counterexamples: poe test}
lua lua* luajit tsx ts-node elixir julia Rscript pwsh tclsh expect iex IEX:
  version: -v
  effect: run
  is: interpreter ordered
  inline: -e -c
  examples: lua -v
  counterexamples: lua a.lua
pytest unittest bats mocha:
  effect: run
  is: test-runner
  takes: -[kmcp]= --config-file= --config= --require=
  counterexamples: pytest --collect-only
jest vitest rspec rails mix ghc:
  version: -v
  effect: run
  counterexamples: jest --listTests
? cmake ninja meson bazel sbt ant as R zig dart flutter protoc gunicorn uvicorn celery alembic django-admin jupyter
  ipython eslint mypy pylint webpack vite turbo nx rubocop golangci-lint
: effect: run
  counterexamples: eslint .
just:
  manifests: justfile Justfile .justfile
  is: runs-code
  needs: -l --list --summary --dump -s= --show=
  flags: -u --unsorted
  does: runs a recipe
  operands: 0
  examples: just --list
  counterexamples: just build
