# Kubernetes and its tools.
kubectl oc k:
  aims: {namespace: -n --namespace, cluster: --context --cluster}
  is: network helps cobra
  flags: -[nlocLv]= -[Aw] --namespace= --context= --cluster= --user= --as= --as-group= --request-timeout= --selector=
    --insecure-skip-tls-verify --output= --all-namespaces --field-selector= --no-headers --sort-by= --template=
    --chunk-size= --container= --timeout= --v=
  targets: -s= --server=
  values: {--kubeconfig=: &trusted-kubeconfig '(~/\.kube|/etc/kubernetes|/etc/rancher/k3s)/\w[\w.-]*'}
  changes: >-
    edit, cp, rollout restart|pause|resume, certificate approve|deny, auth reconcile,
    config use-context|use|set|set-*|unset|delete-*|rename-context
  commands:
    get:
      flags: -[fk]= -R --filename= --kustomize= --recursive --watch --watch-only --show-labels --show-kind
        --label-columns= --show-managed-fields --ignore-not-found --subresource= --output-watch-events --server-print
        --allow-missing-template-keys
      values: {--raw=: '(?!.*/(proxy|exec|attach|portforward))[^\0%]*'}
      check: kubectl-get
      prints:
        names: ((-[nl] )?\w\S* |-A |--field-selector=\S+ )*(-o ?|--output[= ])(name|jsonpath=\{\.items\[[\d*]\]\.metadata\.name\})( (-[nl] )?\w\S*)*
        paths: ((-[nl] )?\w\S*( |$)|(-A|--no-headers|--field-selector=\S+)( |$))*
    describe: {flags: -f= --filename= --show-events}
    logs:
      flags: -[fp] --follow --previous --tail= --since= --since-time= --timestamps --all-containers --all-pods --prefix
        --limit-bytes= --max-log-requests= --ignore-errors --pod-running-timeout=
    top: {flags: --containers --sum --use-protocol-buffers --show-capacity}
    events: {flags: --for= --types= --watch}
    explain|api-resources|api-versions|version|options|help|completion:
      flags: --recursive --api-version= --api-group= --namespaced --verbs= --categories= --client --short --cached
    cluster-info: {effect: read, reads: dump}
    rollout status|history: {flags: -f= --revision= --watch}
    auth can-i|whoami: {flags: -q --list --subresource= --quiet}
    config current-context|get-contexts|get-clusters|get-users: {prints: {names: ''}}
    config view: {flags: --minify --merge, reveals: --raw --flatten}
    wait: {flags: --for= -f= --all}
    diff: {flags: '-[fk]= -R --filename= --kustomize= --recursive --server-side'}
    kustomize: {flags: --load-restrictor=, writes: -o= --output=}
    apply|create|delete|replace|patch|scale|label|annotate|expose|run|set|drain|taint|autoscale|cordon|uncordon, rollout undo:
      needs: --dry-run
      values: {--dry-run: client|server|true}
      flags: -[fkp]= -R --filename= --kustomize= --recursive --image= --replicas= --port= --target-port= --type= --name=
        --from-literal= --from-file= --from-env-file= --from= --patch= --overwrite --validate --server-side --all
        --restart= --schedule= --ignore-daemonsets --delete-emptydir-data --force --prune --min= --max=
        --grace-period= --to-revision= --cascade --wait --labels= --env= --force-conflicts --field-manager=
      operand: (?!edit-last-applied|token)[^\0]*
    apply view-last-applied: {flags: -f= --filename=, check: kubectl-get}
    exec:
      is: ordered remote
      flags: -[itq] --stdin --tty --quiet --pod-running-timeout=
      launches: 1
      check: container-exec
    attach|debug|port-forward|proxy: {effect: run}
    plugin: {effect: read, reads: list, flags: --name-only}
  reads: krew list
  examples: |
    kubectl -n a logs -f $(kubectl get pods -o name | head -1) --tail=5
    kubectl apply --dry-run=client -f a.yaml
    kubectl exec -n shop deploy/api -c app -- sh -c 'df -h | tail -1'
  counterexamples: |
    kubectl apply --dry-run=none -f a.yaml
    kubectl apply --dry-run=client --dry-run=none -f a.yaml
    kubectl get pods --kubeconfig ./a
    kubectl get pods --profile=cpu
    kubectl -n $where get pods
    kubectl exec api -- rm a
    kubectl exec api ls --kubeconfig=./a
    kubectl exec api ls -- -l
    kubectl exec -it api -- sh
    kubectl run a --image=b -- --dry-run=client
helm:
  aims: {namespace: -n --namespace HELM_NAMESPACE, cluster: --kube-context HELM_KUBECONTEXT}
  is: network helps cobra
  flags: -[no]= --namespace= --kube-context= --output= --debug
  values: {--kubeconfig=: *trusted-kubeconfig}
  changes: pull, push, package, create, test, repo add|update|remove, dependency|dep update|build,
    plugin install
  commands:
    list|ls|history|hist|search|show|inspect|version|env|verify, repo|plugin|dependency|dep list|ls:
      flags: -[Aaqdrl] -f= --all --all-namespaces --short --deployed --failed --pending --superseded --uninstalled
        --date --reverse --filter= --max= --revision= --show-* --version= --versions --devel --regexp --repo=
        --template= --client --no-headers --selector= --max-col-width= --offset= --time-format=
    status: {flags: --revision= --show-*, reveals: -o= --output= --debug}  # these add the release's values
    get: {flags: -a --all --revision= --template=, effect: read, reads: metadata, secrets: 'all, manifest, hooks, values, notes'}
    template|lint:
      flags: &chart -[fsa]= --values= --set= --set-string= --set-json= --set-file= --show-only= --version= --repo=
        --strict --include-crds --skip-crds --skip-tests --no-hooks --kube-version= --api-versions= --validate
        --with-subcharts --quiet --is-upgrade --release-name --reuse-values --install --create-namespace --wait --atomic
        --timeout=
      writes: --output-dir= --dependency-update
      runs: --post-renderer=
      values: {--dry-run: (client|server|true)?}
    install|upgrade|uninstall|delete|rollback:
      needs: --dry-run
      reveals: --reuse-values
      flags: *chart
      values: {--dry-run: (client|server|true)?}
    diff upgrade|revision|rollback: {flags: *chart}
  examples: helm template api ./chart -f prod.yaml --set a=1
  counterexamples: |
    helm template api ./chart --output-dir out
    helm upgrade api ./chart --dry-run=false
    helm upgrade api ./chart --dry-run=
kustomize:
  reads: version, cfg tree|count|cat
  commands:
    build: {flags: --load-restrictor= --reorder=, writes: -o= --output=, runs: --enable-alpha-plugins --enable-exec --enable-helm}
  examples: kustomize build overlays/prod
  counterexamples: kustomize edit set image a
argocd:
  aims: {application: first}
  is: network helps cobra
  flags: -[oplNc]= --output= --project= --selector= --app-namespace= --grpc-web --insecure --plaintext --core
    --show-operation --revision= --tail= --follow --container= --short --client --source= --kind= --name=
    --namespace=
  targets: --server=
  reveals: --show-params
  secrets: app manifests
  commands:
    app sync: {needs: --dry-run, flags: --prune}
  reads: app list|get|diff|history|logs|resources, appset|cluster|proj|repo|account list|get,
    account get-user-info|can-i, version
  examples: argocd app get shop -o json
  counterexamples: argocd app sync shop
flux:
  aims: {cluster: --context}
  is: network helps cobra
  flags: -[Awf] -[no]= --all-namespaces --namespace= --context= --watch --status-selector= --no-header --level= --kind=
    --name= --since= --tail= --follow --for= --all --pre --client --output=
  reveals: --with-credentials
  reads: get, logs, events, check, stats, tree, trace, export, version
  commands:
    build|diff kustomization|ks: {flags: --path= --kustomization-file= --dry-run}
  examples: flux get kustomizations -A
  counterexamples: flux reconcile kustomization apps
argo tkn velero istioctl linkerd cilium calicoctl cmctl kn hubble:
  is: network helps cobra
  flags: -[Aaf] -[nol]= --namespace= --all-namespaces --output= --selector= --context= --details --follow --last
    --limit= --status= --short --remote --proxy --verbose --since= --running
  reads: >-
    version, list, get, logs, status, describe, analyze, proxy-status, ps, check, observe, viz stat|edges|routes|top,
    backup|restore|schedule|backup-location get|describe|logs, node status,
    pipeline|pipelinerun|task|taskrun|pr|tr|service|revision|route|cron|template list|ls|describe|logs
  commands:
    proxy-config|pc: {reads: 'all, bootstrap, cluster, clusters, endpoint, endpoints, listener, listeners, route, routes'}
  examples: istioctl proxy-status; velero backup get
  counterexamples: |
    velero backup create a
    istioctl proxy-config log a --level debug
stern kubetail:
  is: network
  flags: -[At] -[ncleiso]= --namespace= --all-namespaces --container= --selector= --since= --tail= --include= --exclude=
    --context= --timestamps --no-follow --output= --color= --container-state= --exclude-container= --exclude-pod=
    --field-selector= --highlight= --node= --only-log-lines --max-log-requests= --template= --init-containers
  examples: stern api -n shop --since 5m --no-follow
  counterexamples: stern api --kubeconfig ./a
kubectx kubens:
  flags: -c --current
  operands: 0
  does: switches the context
  examples: kubectx -c
  counterexamples: kubens shop
eksctl kops kind k3d minikube kubeadm talosctl:
  is: network helps cobra
  flags: -[onprc]= --name= --cluster= --region= --profile= --output= --short --state=
  reads: >-
    version, status, info, ip, get, validate cluster, cluster|node|profile|addons|image list|ls, certs check-expiration,
    utils describe-stacks|describe-addon-versions, health
  secrets: get kubeconfig|secrets
  examples: eksctl get cluster --region eu-west-1
  counterexamples: kind delete cluster
kubeconform kubeval:
  is: whole-words
  flags: -strict -summary -verbose -output= -o= -kubernetes-version= -ignore-missing-schemas -schema-location= -skip=
  examples: kubeconform -strict -summary k8s/
  counterexamples: kubeconform -cache out k8s/
kube-linter kube-score pluto:
  flags: -[do]= --format= --output-format=
  reads: lint, score, version, detect, detect-files
  examples: kube-score score a.yaml
helmfile skaffold tilt k9s telepresence kubeseal dive:
  is: network
  reads: version
  examples: skaffold version
  counterexamples: helmfile apply
