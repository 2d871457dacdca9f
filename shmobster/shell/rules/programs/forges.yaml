# Code hosts and trackers.
gh:
  is: network helps
  leading: -R= --repo=
  changes: >-
    pr create|merge|close|reopen|edit|comment|review|ready|checkout|lock|unlock|update-branch|revert,
    issue create|close|reopen|edit|comment|delete|transfer|pin|unpin|lock|unlock|develop,
    repo create|clone|fork|delete|edit|rename|archive|unarchive|sync, release create|delete|edit|upload|download,
    run rerun|cancel|delete|download, workflow run|enable|disable, secret|variable set|delete,
    label create|edit|delete|clone, gist create|edit|delete|clone, auth login|logout|refresh|switch|setup-git,
    alias|config set, extension install|upgrade|remove, cache delete
  secrets: auth token
  commands:
    ? pr list|ls|view|status|checks|diff, issue list|ls|view|status, repo list|ls|view, run list|ls|view|watch,
      release list|ls|view, workflow list|ls|view, search code|commits|issues|prs|repos, label list|ls,
      gist list|ls|view, secret|variable|cache|ssh-key|gpg-key|org|codespace|alias|extension|config list|ls,
      variable get, status, ruleset list|ls|view|check, project list|ls|view|item-list|field-list,
      repo deploy-key|autolink list, repo gitignore|license list|view, attestation verify
    : flags: any
      prints:
        names: .*--json (number|databaseId|headRefOid|tagName) .*(-q|--jq) \.(\[\d*\]\.)?(number|databaseId|headRefOid|tagName)
    auth status: {flags: -a -h= --hostname= --active --json= --jq=, reveals: -t --show-token}
    config get: {flags: -h= --host=, operand: '(?!.*token)\w+', forms: [is: secret]}
    repo set-default: {needs: -v --view}
    browse: {needs: -n --no-browser, flags: '-[bR]= --branch= --repo='}
    version|help: {flags: any}
    api:
      flags: -[i] -[XfFHqtp]= --method= --field= --raw-field= --header= --jq= --template= --preview= --paginate --slurp
        --include --silent --hostname= --cache=
      reveals: --verbose
      writes: --input=
      check: gh-api
  examples: |
    gh pr view "$n" -R a/b --json title
    gh api -X GET search/code -f q=a
    gh api graphql -f query='{ viewer { login } }'
  counterexamples: |
    gh pr merge 1
    gh api repos/a/b/issues -f title=a
    gh api graphql -F query=@q.graphql
    gh api --method=PUT a
    gh co 1
glab:
  is: network helps
  leading: -R= --repo=
  commands:
    ? mr list|ls|view|diff|issues|approvers, issue|incident list|ls|view, ci|pipeline list|status|get|trace|lint,
      release|repo list|view, repo search|contributors, label|schedule|milestone list, version
    : flags: any
    variable list|get|export: {flags: any, is: secret}
    auth status: {reveals: -t --show-token}
    api:
      flags: -i -[XfFH]= --method= --field= --raw-field= --header= --paginate --include --hostname=
      check: gh-api
  examples: glab mr list --assignee=@me
  counterexamples: glab mr merge 1
circleci:
  is: network
  reads: config validate, version, context list, orb list|info
  examples: circleci config validate
  counterexamples: circleci context delete a
jira:
  is: network
  flags: any
  reads: issue list|view, sprint|epic|project|board list, me
  examples: jira issue view A-1
  counterexamples: jira issue move A-1 Done
