# Containers, images and virtual machines.
docker:
  is: helps network daemon
  version: -v
  leading: -c= --context= -D --debug --log-level= --namespace= -n=
  changes: &changes >-
    start, stop, restart, kill, rm, rmi, pull, push, tag, commit, cp, create, load, import, save, export, login, logout,
    pause, unpause, rename, update, * prune|rm|create|use,
    container start|stop|restart|kill|commit|cp|export|pause|unpause|rename|update|remove,
    image pull|push|tag|load|save|import|remove, network connect|disconnect, service|node update|scale|rollback
  commands: &commands
    ps|images, container|image|volume|network ls|list|ps:
      flags: any
      prints: {names: '(-a )?(-a?qa?|--quiet)( -a| (-f|--filter) \S+| --filter=\S+| [^-]\S*)*|(-f|--filter) \S+ -a?q'}
    ? inspect|logs|history|info|version|top|stats|port|diff|events|search|help|wait,
      container inspect|logs|top|stats|port|diff, image inspect|history|tree, volume|network|manifest inspect,
      system df|info|events, context ls|list|show|inspect, service ls|list|ps|logs|inspect, node ls|list|ps|inspect,
      stack ls|list|ps|services, secret|config|plugin ls|list|inspect, pod ps|ls|list|inspect|top|logs|stats,
      machine ls|list|info|inspect, buildx|builder ls|du|version, trust inspect, buildx imagetools inspect
    : flags: any
      reveals: --showsecret
    buildx|builder inspect: {}
    swarm join-token|unlock-key: {is: secret, flags: -q --quiet}
    swarm ca: {}
    exec, container exec: &exec
      is: ordered remote
      flags: -[itT] -[uw]= --interactive --tty --no-TTY --user= --workdir= --index=
      takes: -e= --env= --env-file=
      launches: 1
    run, container run: &run
      effect: run
      is: ordered remote
      takes: -[evpuwlmh]= --env= --env-file= --volume= --mount= --publish= --user= --workdir= --name= --network= --net=
        --entrypoint= --platform= --label= --memory= --cpus= --add-host= --restart= --pull= --gpus= --cap-add=
      launches: 1
    build, buildx build|bake: {effect: run, manifests: Dockerfile}
    attach: {effect: run}
    compose:
      leading: &compose-flags -[fp]= --file= --project-name= --profile= --env-file= --project-directory= --ansi=
      changes: &compose-changes down, start, stop, restart, pull, push, rm, kill, cp
      commands: &compose-commands
        up|build|create:
          effect: change
          is: runs-code
          manifests: Dockerfile compose.yaml compose.yml docker-compose.yaml docker-compose.yml
        ps|logs|ls|images|top|port|version|events|stats|volumes: {flags: any}
        config|convert:
          flags: -q --quiet --services --volumes --images --profiles --networks --format= --no-* --hash= --variables
            --environment --resolve-image-digests
          writes: -o= --output=
        exec: *exec
        run: *run
  examples: docker compose -f a.yml logs -f api; docker ps -q | xargs docker inspect
  counterexamples: |
    docker compose config -o out.yml
    docker run alpine --help
    docker exec api rm a
    docker exec -e LD_PRELOAD=a.so api ls
    docker --config ./x ps
    docker compose -f ps up
podman nerdctl:
  is: helps network daemon
  version: -v
  leading: --namespace= -n=
  # Unlike docker's, their global flags also work after the subcommand.
  runs: --runtime= --conmon= --hooks-dir= --module= --network-cmd-path= --storage-opt= --cni-path= --ssh= --config=
  writes: --root= --runroot= --tmpdir= --imagestore= --volumepath= --data-root= --out= --cpu-profile= --memory-profile=
  changes: *changes
  commands: *commands
  examples: podman ps -a
  counterexamples: podman ps --runtime ./x
docker-compose podman-compose:
  is: helps network daemon
  version: -v
  leading: *compose-flags
  changes: *compose-changes
  commands: *compose-commands
  examples: docker-compose -f a.yml ps
  counterexamples: docker-compose up -d
crictl:
  is: daemon
  flags: any
  reads: ps, pods, images, logs, inspect, inspecti, inspectp, stats, statsp, info, version, imagefsinfo
  examples: crictl ps -a
  counterexamples: crictl rmi --prune
buildah:
  flags: -[aq] --all --quiet --json --format=
  reads: images, containers, inspect, info, version
  examples: buildah images
  counterexamples: buildah rmi a
ctr:
  leading: -n= --namespace=
  flags: -q
  reads: version, images|image|i|containers|container|c|tasks|task|namespaces|ns ls|list|info
  examples: ctr -n k8s.io images ls
  counterexamples: ctr images rm a
skopeo crane regctl oras:
  is: network
  flags: --raw --config --format= --no-tags --platform= --override-os= --override-arch= --tls-verify --pretty
  reads: inspect, list-tags, ls, digest, catalog, version, tag ls, repo ls|tags, image inspect|digest, discover
  commands:
    manifest|config: {operands: 1, operand: '.*[/:].*'}
  examples: skopeo inspect docker://example.com/a:1
  counterexamples: crane copy a b
virsh lxc incus multipass limactl colima:
  flags: --all --format= --json
  reads: list, ls, info, status, version, dominfo, domstate, dumpxml, domblklist, domifaddr, net-list, pool-list,
    nodeinfo
  examples: virsh list --all
  counterexamples: virsh destroy a
