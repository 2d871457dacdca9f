# Infrastructure as code, and monitoring.
terraform tofu:
  is: whole-words helps runs-code
  aims: {workspace: TF_WORKSPACE}
  manifests: '*.tf *.tfvars'
  chdir: -chdir
  version: -v -version -help -h
  leading: -chdir=
  flags: -no-color -json
  online: init plan apply destroy refresh import state output show
  changes: init, apply, destroy, refresh, import, taint, untaint, get, force-unlock, state mv|rm|push,
    workspace new|select|delete
  commands:
    output|show: {flags: -state=, reveals: -json -raw}  # these print sensitive values in full
    state list|show: {flags: -state= -id=}
    fmt:
      needs: -check
      flags: -recursive -diff -list
      values: {-check: '(true)?'}
      does: rewrites files
      forms:
        - {flags: -write, matches: '(\S+ )*-write=false( (?!--?write)\S+)*', values: {-write: 'false'}}
        - {matches: '-'}
    providers: {effect: read, reads: schema, flags: -test-directory=}
    graph: {flags: -type= -plan= -draw-cycles}
    validate: {flags: -no-tests -test-directory=}
    plan|test|console: {effect: run, does: 'runs providers and can lock the state'}
  secrets: state pull
  reads: version, workspace list|show, modules, metadata functions
  examples: terraform -chdir=infra state show aws_vpc.main; terraform fmt -write=false -diff
  counterexamples: |
    terraform fmt
    terraform fmt -check=false
    terraform plan -out=a.plan
terragrunt cdk cdktf serverless sls vagrant molecule ansible ansible-playbook salt chef-client puppet:
  effect: run
  is: network
  counterexamples: ansible-playbook site.yml
pulumi:
  aims: {stack: -s --stack}
  is: network helps cobra
  flags: -[jaiu] -[sC]= --json --stack= --cwd= --all --show-urns --show-ids --show-name --non-interactive
  reveals: --show-secrets
  reads: version, whoami, about, logs, plugin ls
  changes: up, destroy, refresh, import, new, login
  commands:
    stack: {effect: read, reads: 'ls, output, history, tag ls|get', secrets: export}
    config: {effect: read, secrets: get}
  examples: pulumi stack output --json
  counterexamples: |
    pulumi stack rm dev
    pulumi preview
packer:
  is: whole-words
  reads: version, inspect
  commands:
    fmt: {needs: -check, flags: -diff -recursive}
    validate: {needs: -syntax-only}
  examples: packer fmt -check .
  counterexamples: packer build .
ansible-inventory:
  needs: --list --graph --host=
  flags: -y --yaml
  reveals: --vars --list --host=
  values: {-i= --inventory=: '.*\.(ini|ya?ml)'}
  examples: ansible-inventory -i hosts.ini --graph
  counterexamples: ansible-inventory -i ./dynamic.py --list
ansible-galaxy ansible-config:
  flags: --only-changed
  reads: list, dump, view, collection|role list
  examples: ansible-galaxy collection list
  counterexamples: ansible-galaxy install a
ansible-doc:
  flags: -[lsj] -t=
  examples: ansible-doc -s copy
promtool amtool logcli:
  flags: --since= --limit= --from= --to= --start= --end= --step= -o= --output= -q --quiet
  targets: --addr= --alertmanager.url= urls
  reads: check config|rules|metrics, check-config, query, labels, series, instant-query, alert|silence query,
    config show
  examples: promtool check rules a.yml
  counterexamples: amtool silence add a=b
