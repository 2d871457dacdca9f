# docs/deploying.md has the steps.
name: shmobster
services:
  bot:
    build:
      context: ../..
      dockerfile: scripts/container/Containerfile
      args:
        PACKAGES: ${PACKAGES:-}
    restart: unless-stopped
    stop_grace_period: 45s
    read_only: true
    tmpfs:
      - /tmp:exec
    volumes:
      - home:/home/shmobster
    pids_limit: 16384
    cap_drop: [ALL]
    security_opt:
      - no-new-privileges:true
      # bubblewrap needs no capability. It needs the calls that make namespaces and mounts, which the default
      # profiles refuse, and a /proc with nothing mounted over it, or the kernel will not mount a fresh one.
      - seccomp=./seccomp.json
      - apparmor=unconfined
      - systempaths=unconfined

volumes:
  home:
