python python* pypy*:
  flags: any
  version: -V -VV
  check: python
  examples: python3.12 -V; python3 -m platform
  counterexamples: python3 -c 'print(1)'
platform.py site.py:
  flags: --user-site --user-base
  examples: python3 -m site --user-site
