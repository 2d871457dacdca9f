# The machine: its hardware, accounts, processes, network, services and logs.
? uname arch lsb_release lscpu lsmem lsusb lsmod lsscsi lsipc modinfo sw_vers free uptime vmstat mpstat
  getent groups hostid getenforce sestatus aa-status systemd-detect-virt
: is: inventory
  flags: any
  examples: uname -a; getent passwd app
nproc:
  flags: any
  prints: {numbers: (--all)?}
  examples: echo $(( $(nproc) * 2 ))
stty:
  flags: -a --all
  operand: size
  examples: stty size
  counterexamples: stty sane
id whoami logname:
  flags: any
  prints: {numbers: '-[ug]', names: '(-[ug]n)?'}
  examples: ps -u $(whoami)
ps pstree lslocks iostat numastat systemd-cgls netstat:
  is: inventory sandbox host-view
  flags: any
  examples: ps -eo pid,rss,cmd --sort=-rss
lsof pmap pwdx:
  is: inventory sandbox open-files
  flags: any
  examples: lsof -i :8080
lsns ipcs findmnt lsblk lslogins users who w last lastb finger pinky runlevel:
  is: inventory sandbox
  flags: any
  examples: last -n 5
pidstat:
  is: inventory sandbox host-view
  flags: -[dhHIlRrstuvwU] -[CGpT]= --human --dec=
  runs: -e
  examples: pidstat -u 1 3
  counterexamples: pidstat -e touch x
df:
  is: sandbox host-view
  flags: any
  examples: df -hT
pgrep pidof:
  is: inventory sandbox host-view
  flags: any
  prints: {numbers: '(-[fnoxs]+ )*(-u \S+ )?[^-]\S*'}
  examples: lsof -p $(pgrep -n nginx)
top:
  is: inventory sandbox host-view
  flags: -[bcHiS1OhV] -[ndpuUoeE]= -w[=] --batch-mode --cmdline-toggle --threads-show --idle-toggle --accum-time-toggle
    --single-cpu-toggle --list-fields --iterations= --delay= --pid= --filter-only-euser= --filter-any-user=
    --sort-override= --scale-task-mem= --scale-summary-mem= --width
  check: silent
  examples: top -bn1 -o %MEM
  counterexamples: echo k1 | top
htop iotop:
  is: inventory sandbox host-view
  flags: -[bCtHMUoPakqhV] -[dnpuFs]= --tree --no-* --readonly --delay= --user= --pid= --filter= --sort= --sort-key= --only --batch
    --iter= --processes --accumulated --kilobytes --time --quiet --max-iterations=
  check: silent
  examples: iotop -obn 1
atop:
  is: inventory sandbox host-view
  flags: -[acdgmnsvuplyfFRxACDMNE1] -[bePJL]= -r[=]
  writes: -w=
  check: silent
  examples: atop -m 1 1
  counterexamples: atop -w a.raw
dstat dool:
  is: inventory sandbox host-view
  flags: -[acdgilmnprstTyfv] -[CDINS]= --all --cpu --disk --disk-* --page --int --load --mem --net --proc --io --swap --time
    --epoch --sys --full --vmstat --list --top-* --battery* --tcp --udp --socket --fs --ipc --lock --vm --nocolor --noheaders
  writes: -o= --output=
  examples: dstat -cm 1 5
  counterexamples: dstat --output a.csv
systemd-cgtop:
  is: inventory sandbox host-view
  flags: -[ptcmirbPk1] -[dn]= --order= --cpu --raw --batch --delay= --iterations= --depth= --recursive=
  examples: systemd-cgtop -bn1 -m
sar:
  is: inventory
  flags: -[AbBCdFHhpqrRStuvwWyz] -[nPsefimIj]= --human --pretty --dec= --dev= --iface= --fs= -NUM
  writes: -o
  examples: sar -u 1 3
  counterexamples: sar -o out 1 3
fuser:
  is: sandbox open-files
  flags: -[vmuasl46] -n= --verbose --mount --user --all --silent --namespace= --ipv4 --ipv6 --list-signals
  writes: -k --kill
  examples: fuser -v 8080/tcp
  counterexamples: fuser -k 8080/tcp
lspci:
  is: inventory
  flags: -[vknmtDxbP] -[sd]=
  examples: lspci -nnk
lshw:
  is: inventory whole-words
  flags: -short -json -businfo -class= -C= -c= -sanitize
  examples: lshw -short -C memory
  counterexamples: lshw -dump a.db
dmidecode:
  is: inventory
  flags: -q -[st]= --type= --string=
  examples: dmidecode -t memory
  counterexamples: dmidecode --dump-bin a
sensors:
  is: inventory
  flags: -[Afju]
  examples: sensors -f
  counterexamples: sensors -s
blkid:
  is: inventory
  flags: -[pikl] -[osLUt]= --output= --match-tag= --match-token= --label= --uuid= --probe --info --list-one
  examples: blkid -o value -s UUID /dev/sda1
  counterexamples: blkid -g
nvidia-smi:
  is: inventory whole-words
  flags: -L -q -x -h -d= -i= -l= -query -query-gpu= -query-compute-apps= -format= -list-gpus -display= -id= -loop= -xml-format
  effect: read
  commands:
    dmon|pmon: {flags: -c= -s= -o=, operands: 0}
    topo|nvlink: {flags: -m -s --status, operands: 0}
    mig: {needs: -lgi -lgip -lci -lcip -h --help --list-gpu-instances, operands: 0}
  examples: nvidia-smi --query-gpu=name --format=csv
  counterexamples: nvidia-smi -pl 100
hostname:
  flags: -[fsdiIAa] --fqdn --long --short --domain --ip-address --all-ip-addresses
  is: sandbox
  operands: 0
  does: sets the host name
  prints: {names: .*}
  examples: hostname -I
  counterexamples: hostname web1
hostnamectl timedatectl:
  is: inventory sandbox host-view
  effect: read
  flags: &setting-flags -a --all --no-pager --static --transient --pretty --json= -p= --property= --value
  commands: &settings
    hostname|icon-name|chassis|deployment|location: {operands: 0, does: changes the setting}
  reads: &setting-reads status, show, list-*, timesync-status, show-timesync
  examples: timedatectl; hostnamectl status
  counterexamples: hostnamectl hostname web1
localectl:
  is: inventory sandbox
  effect: read
  flags: *setting-flags
  commands: *settings
  reads: *setting-reads
  examples: localectl status
  counterexamples: localectl set-locale C
loginctl networkctl resolvectl:
  is: inventory sandbox host-view
  effect: read
  flags: &manager-flags -[ahlsrq146] -[pPntSUF]= --no-pager --no-legend --legend= --all --full --since= --until= --property= --value --stats
    --lines= --json= --type= --class= --interface= --protocol= --reverse --field= --quiet
  reads: &manager-reads >-
    list, list-*, status, show-*, info, query, statistics, user-status, session-status, seat-status, tree, service,
    tlsa, openpgp, lldp, label, cat, introspect
  commands: &manager-commands
    dns|domain: {operands: 1}
  examples: resolvectl status
  counterexamples: resolvectl flush-caches
coredumpctl machinectl busctl:
  is: inventory sandbox
  effect: read
  flags: *manager-flags
  reads: *manager-reads
  commands: *manager-commands
  examples: coredumpctl list
  counterexamples: machinectl poweroff web1
systemctl:
  is: sandbox helps host-view
  effect: read
  flags: -[alqr] -[tpPno]= --user --system --all --full --failed --quiet --type= --state= --property= --value --lines=
    --output= --no-pager --no-legend --plain --reverse --recursive --after --before --show-types --wait
    --with-dependencies --timestamp= --legend= --no-ask-password --global
  reads: status, show, cat, is-*, list-*, get-default, show-environment, help, whoami
  commands:
    log-level|log-target|service-watchdogs: {operands: 0, does: changes the setting}
    service-log-level|service-log-target: {operands: 1, does: changes the setting}
  changes: start, stop, restart, reload, enable, disable, mask, unmask, daemon-reload, kill, edit, reboot, poweroff,
    reset-failed
  examples: systemctl --failed; systemctl is-active nginx
  counterexamples: systemctl -p status restart nginx
systemd-analyze:
  is: sandbox
  effect: read
  flags: --no-pager --user --system --tldr --order --require --iterations= --fuzz= --json=
  reads: >-
    time, blame, critical-chain, verify, security, calendar, timespan, timestamp, cat-config, unit-paths, unit-files,
    plot, dot, dump, exit-status, capability, syscall-filter, compare-versions
  examples: systemd-analyze blame
  counterexamples: systemd-analyze log-level debug
service rc-service:
  is: sandbox
  flags: any
  matches: --status-all|\w[\w.@-]* status
  does: controls a service
  examples: service nginx status
  counterexamples: service nginx restart
supervisorctl pm2 launchctl monit:
  is: sandbox
  flags: --lines= --nostream --err --out --raw --json --timestamp -f -NUM
  reads: status, list, ls, l, jlist, describe, show, info, logs, tail, maintail, avail, pid, summary, version, print
  examples: supervisorctl status
  counterexamples: pm2 restart all
journalctl:
  is: sandbox host-view
  flags: -[aefklqrxmNn] -b[=] -[uptogSUDFc]= -NUM -[0123456789] --unit= --user-unit= --user --system --priority=
    --identifier= --since= --until= --output= --output-fields= --grep= --case-sensitive --lines --boot --list-boots
    --dmesg --follow --reverse --no-* --pager-end --catalog --utc --quiet --all --full --merge --disk-usage --verify
    --header --fields --field= --directory= --file= --facility= --cursor= --after-cursor= --show-cursor --namespace=
  writes: --vacuum-size= --vacuum-time= --vacuum-files= --rotate --flush --sync --cursor-file= --setup-keys
    --update-catalog
  examples: journalctl -xeu nginx -n50 -b -1
  counterexamples: journalctl --vacuum-time=2d
dmesg:
  is: inventory
  flags: -[TkuHxtewWrPdJ] -[lf]= -L[=] --ctime --level= --facility= --human --kernel --follow --since= --until= --color
    --decode --time-format= --nopager --notime --reltime
  writes: -[cCDE] -n= --clear --read-clear
  examples: dmesg -T --level=err,warn
  counterexamples: dmesg -Tc
lastlog:
  is: inventory sandbox
  flags: -[ubt]= --user= --before= --time=
  examples: lastlog -u app
  counterexamples: lastlog -C -u app
chage:
  is: inventory
  needs: -l --list
  examples: chage -l app
  counterexamples: chage -E 0 app
passwd:
  is: inventory
  needs: -S --status
  flags: -a
  examples: passwd -S app
  counterexamples: passwd -l app
ausearch aureport:
  is: inventory whole-words
  flags: any
  writes: -checkpoint=
  examples: ausearch -m avc
  counterexamples: ausearch --checkpoint a
crontab:
  is: sandbox
  needs: -l
  flags: -u=
  does: changes the schedule
  operands: 0
  examples: crontab -u app -l
  counterexamples: crontab -l -r
atq:
  examples: atq
sysctl:
  is: inventory
  flags: -[aAnNeb] -r= --all --values --names --pattern=
  writes: -[wp] --write --load --system
  operand: '[\w./-]+'
  does: sets a kernel parameter
  examples: sysctl -n vm.swappiness
  counterexamples: sysctl -w a=1
mount:
  is: sandbox inventory
  flags: -[lv] -t=
  operands: 0
  does: mounts a file system
  examples: mount -t ext4
  counterexamples: mount /mnt
swapon:
  is: inventory
  flags: -s --show --summary --bytes --noheadings --raw
  operands: 0
  does: turns swap on
  examples: swapon --show
  counterexamples: swapon -a
fdisk sfdisk parted losetup:
  is: inventory
  needs: -l --list
  operand: /dev/\w+
  examples: fdisk -l
  counterexamples: parted /dev/sda rm 1
smartctl:
  is: inventory
  flags: -[aAxiHcj] -[dnq]= --all --xall --health --info --scan --scan-open --capabilities --attributes --json --device=
  values: {-l= --log=: x?error|x?selftest|selective|devstat|ssd|background|directory|scttemp(sts|hist)?}
  examples: smartctl -H /dev/sda
  counterexamples: smartctl -t long /dev/sda
pvs vgs lvs pvdisplay vgdisplay lvdisplay:
  is: inventory
  flags: -[avm] -[oOS]= --all --verbose --options= --sort= --select= --separator= --units= --noheadings --nosuffix --segments
    --reportformat= --maps
  examples: lvs -a
zfs zpool:
  is: inventory
  flags: -[HprvxhPLgilyD] -[otsSdT]=
  reads: list, get, status, iostat, history, holds, diff, userspace, groupspace, version
  commands:
    import: {operands: 0}
  examples: zpool status -x
  counterexamples: zfs destroy a
nvme:
  is: inventory
  flags: -[Hv] -[one]= --human-readable --verbose --output-format= --namespace-id=
  reads: list, list-subsys, list-ns, smart-log, error-log, fw-log, id-ctrl, id-ns, self-test-log, version
  examples: nvme smart-log /dev/nvme0
  counterexamples: nvme format /dev/nvme0
btrfs:
  is: inventory helps
  flags: -[hHbkmgTv] --raw --human-readable --si --iec --verbose
  reads: v|version, b|balance status, sc|scrub status, replace status, q|qg|qgroup s|show
  commands:
    f|fi|filesystem u|us|usage|df|du|sh|show: {flags: -s -d --summarize --all-devices --mounted}
    d|dev|device u|us|usage|st|stats: {flags: -c --check}
    su|sub|subvol|subvolume l|list|sh|show|get-default: {flags: '-[apcuqRostrd] --sort='}
    p|prop|property g|get|l|list: {flags: -t=}
    i|inspect-internal dump-s|dump-super|dump-t|dump-tree|i|inode-resolve|lo|logical-resolve|t|tree-stats|r|rootid:
      flags: -[af] --all --full
    c|check: {flags: -p -s= --readonly --progress --check-data-csum --super= --mode=}
  examples: btrfs fi usage /; btrfs device stats /
  counterexamples: |
    btrfs check --repair /dev/sda1
    btrfs device stats -z /
ip bridge:
  is: sandbox inventory whole-words ordered host-view
  version: -V
  flags: -4 -6 -s -d -o -j -p -c -h -r -t -br -brief -json -pretty -color -stats -statistics -details -oneline -human
    -resolve -timestamp -f= -family=
  commands:
    # ip takes any start of a word. For a link, `s` is `set`.
    l|li|link|tunnel|netns|fdb|vlan|mdb: {effect: read, reads: 'sh, show, l, list, ls, lst, h, help, identify, pids'}
    ? a|ad|addr|address|r|ro|route|n|ne|neigh|neighbor|neighbour|ru|rule|m|maddr|maddress|netc|netconf|tunt|tuntap,
      mroute|ntable|nexthop|tcp_metrics
    : effect: read
      reads: s, sh, show, l, list, ls, lst, g, get, h, help
    st|stats: {effect: read, reads: 'show, help'}
    mo|mon|monitor|help: {}
  examples: ip -br addr; ip route get 192.0.2.1
  counterexamples: |
    ip l s eth0 down
    ip netns exec a ls
    ip -b cmds
    ip stats set dev eth0 l3_stats on
ss:
  is: sandbox inventory host-view
  flags: -[tulnpaxwsoeimr46HOZ] -[fA]= --tcp --udp --listening --numeric --processes --all --summary --no-header --info
    --extended --memory --options --resolve --unix --ipv4 --ipv6 --oneline --raw --packet --family= --query= --events -[E0S]
  writes: -K -D= --kill --diag=
  examples: ss -tlnp state established
  counterexamples: ss -K dst 192.0.2.1
ifconfig iwconfig:
  is: sandbox inventory host-view
  flags: -[asv]
  operands: 1
  does: changes an interface
  examples: ifconfig -a
  counterexamples: ifconfig eth0 down
ethtool:
  is: sandbox inventory host-view
  flags: -[aiSkcglmPT] --show-* --driver --statistics --module-info --json
  operands: 1
  does: changes an interface
  examples: ethtool -S eth0
  counterexamples: ethtool -K eth0 tso off
route arp:
  is: sandbox inventory host-view
  flags: -[naev46] -i= --numeric --all --verbose --extend
  operands: 0
  examples: route -n
  counterexamples: arp -d 192.0.2.1
iptables ip6tables:
  is: sandbox inventory
  needs: -[LS] --list --list-rules
  flags: -[nvxw] -t= --line-numbers --numeric --verbose --exact --wait --table=
  examples: iptables -t nat -nvL
  counterexamples: iptables -L -Z
iptables-save ip6tables-save:
  is: sandbox inventory
  flags: -c -t=
  examples: iptables-save -t nat
  counterexamples: iptables-save -f rules
nft:
  is: sandbox inventory
  flags: -[anjsty] --handle --numeric --json --stateless --terse
  commands:
    list|monitor|describe: {operand: '[\w-]+'}
  examples: nft list ruleset
  counterexamples: nft list ruleset \; flush ruleset
ufw:
  is: sandbox inventory
  reads: status, version, show, app list|info
  forms:
    - {needs: --dry-run, matches: '--dry-run (allow|deny|reject|limit|delete|enable|disable)\b.*', operand: .*}
  examples: ufw status verbose
  counterexamples: ufw allow 22
fail2ban-client:
  is: sandbox inventory
  reads: status, version, ping, banned, get, stats
  examples: fail2ban-client status sshd
  counterexamples: fail2ban-client unban --all
firewall-cmd:
  is: sandbox inventory
  flags: --state --list-* --get-* --query-* --info-* --zone= --policy= --permanent
  examples: firewall-cmd --list-all
  counterexamples: firewall-cmd --reload
tc:
  is: sandbox inventory whole-words ordered host-view
  flags: -s -d -p -j -g -stats -statistics -details -pretty -json -graph
  commands:
    q|qdisc|c|class|f|filter: {effect: read, reads: 's, sh, show, ls, list'}
  examples: tc -s qdisc show
  counterexamples: tc qdisc del dev eth0 root
nmcli:
  is: sandbox inventory
  effect: read
  flags: -[tp] -[fgmc]= --terse --pretty --fields= --get-values= --mode= --colors= --active
  reveals: -s --show-secrets
  reads: m, monitor, h, help
  commands:
    c|con|connection: {effect: read, reads: 's, sh, show, monitor, help'}
    d|dev|device:
      effect: read
      reads: s, status, sh, show, lldp, monitor, help
      commands:
        w|wifi: {effect: read, reads: 'l, list', secrets: 's, show-password'}
    g|general:
      effect: read
      reads: s, status, p, permissions, help
      commands:
        h|hostname|l|logging: {operands: 0}
    n|networking: {effect: read, reads: 'c, connectivity, help'}
    r|radio:
      effect: read
      commands:
        a|all|w|wi|wifi|ww|wwan|help: {operands: 0}
  examples: nmcli -t -f NAME con show --active
  counterexamples: |
    nmcli radio wifi off
    nmcli g h web1
tcpdump tshark:
  needs: -r= -D --list-interfaces
  flags: -[nvqAXxetSlp] -[cYs]=
  does: captures traffic
  forms:
    - {is: secret sandbox, flags: -i= --interface=}  # traffic holds passwords and tokens
  examples: tcpdump -nn -r a.pcap port 443; tcpdump -c 5 -i any port 53
  counterexamples: |
    tcpdump -r a.pcap -w b.pcap
    tcpdump -i any -z ./x
chronyc:
  flags: -[nvaNc]
  commands:
    tracking|sources|sourcestats|activity|serverstats|selectdata|rtcdata|authdata: {operands: 0}
    ntpdata: {operands: 1, operand: '[\w.:-]+'}
  examples: chronyc tracking
  counterexamples: chronyc makestep
ldconfig:
  is: inventory
  needs: -p --print-cache
  examples: ldconfig -p
  counterexamples: ldconfig
nginx:
  version: -v -V -h
  needs: -[tT]
  flags: -q
  does: starts or signals the server
  examples: nginx -T
  counterexamples: nginx -t -c ./a.conf
apachectl apache2ctl httpd:
  flags: any
  matches: -[vVtSMhlL]|configtest|status|fullstatus|-t -D DUMP_\w+
  examples: apachectl -S
  counterexamples: apachectl graceful
sshd:
  needs: -[tT]
  examples: sshd -T
  counterexamples: sshd -D
certbot:
  reads: certificates
  examples: certbot certificates
  counterexamples: certbot renew
screen:
  flags: any
  matches: -v|-ls|-list
  is: sandbox
  examples: screen -ls
  counterexamples: screen ls
tmux:
  flags: any
  matches: -V|ls|list-sessions|(list-windows|list-panes)( -a)?
  is: sandbox
  examples: tmux ls
  counterexamples: tmux ls \; kill-server
kill:
  is: sandbox never-routine host-view
  flags: any
  matches: -[lL]( \w+)?|-0( [^-\n]\S*)+
  does: signals a process
  examples: kill -0 1234
  counterexamples: kill -0 -9 1234
? pkill killall renice reboot shutdown halt poweroff umount swapoff modprobe rmmod insmod useradd userdel usermod
  groupadd groupdel adduser chpasswd chsh mkfs fsck wipefs logger logrotate wall setenforce hwclock systemd-run
: effect: change
  is: never-routine
  does: changes the machine
  counterexamples: pkill nginx
procs smem slabtop lsirq lsdev:
  is: inventory sandbox host-view
  flags: &listing-flags -[torkph] -[sd]= --tree --once --sort= --delay= --sortd= --sorta=
  examples: slabtop -o
lsfd:
  is: inventory sandbox open-files
  flags: *listing-flags
  examples: lsfd -p 1
numactl:
  is: inventory
  needs: -[Hs] --hardware --show
  operands: 0
  examples: numactl --hardware
  counterexamples: numactl -N 0 touch x
tune2fs:
  is: inventory
  needs: -l
  examples: tune2fs -l /dev/sda1
  counterexamples: tune2fs -m 1 /dev/sda1
dumpe2fs xfs_info quota repquota:
  is: inventory
  flags: -[ahsug]
  examples: dumpe2fs -h /dev/sda1
mdadm:
  is: inventory
  needs: -[DEQ] --detail --examine --query
  flags: -[sbv] --scan --brief --verbose --export --test
  examples: mdadm --detail /dev/md0
  counterexamples: mdadm --stop /dev/md0
cryptsetup dmsetup udevadm dkms:
  is: inventory
  flags: -a --query= --name= --tree
  reads: status, ls, info, luksDump
  examples: dkms status
  counterexamples: dkms remove a
getsebool:
  is: inventory
  flags: -a
  examples: getsebool -a
auditctl:
  is: inventory
  needs: -[ls]
  examples: auditctl -l
  counterexamples: auditctl -D
prlimit chrt:
  is: sandbox host-view
  flags: any
  matches: (-p|--pid) \d+
  examples: prlimit --pid 1
  counterexamples: prlimit --pid 1 --nofile=10
conntrack:
  is: sandbox inventory
  needs: -[LSCEG] --dump --stats --count --event --get
  flags: -[ng] -[psdoef]= --dport= --sport= --state= --src= --dst= --orig-* --reply-* --proto= --output= --family= --src-nat
    --dst-nat --event-mask=
  examples: conntrack -L -p tcp
  counterexamples: conntrack -F
ipvsadm:
  is: sandbox inventory
  needs: -[Ll] --list
  flags: -[nc] --stats --rate
  examples: ipvsadm -Ln
  counterexamples: ipvsadm -C
wg ipset brctl:
  is: sandbox inventory
  reads: list
  commands:
    show: {operand: '(?!private-key|preshared-keys|dump)\w[\w-]*', forms: [is: secret]}
  examples: wg show
  counterexamples: wg set wg0 listen-port 1
ntpq:
  is: network
  needs: -p
  flags: -[nw]
  examples: ntpq -pn
  counterexamples: ntpq -c saveconfig
haproxy:
  is: whole-words
  version: -v -vv
  needs: -c
  flags: -f= -V -q
  examples: haproxy -c -f a.cfg
  counterexamples: haproxy -f a.cfg
caddy:
  flags: --config= --adapter= --pretty
  reads: version, adapt, list-modules
  examples: caddy adapt --config Caddyfile
  counterexamples: caddy reload
varnishstat named-checkconf named-checkzone unbound-checkconf mailq:
  flags: -[1jzq]
  examples: varnishstat -1
  counterexamples: named-checkzone -o out a a.zone
postqueue:
  needs: -[pj]
  examples: postqueue -p
  counterexamples: postqueue -f
postconf:
  flags: -[ndhM]
  operand: \w+
  examples: postconf -n
  counterexamples: postconf a=b
visudo:
  needs: -c --check
  flags: -f=
  examples: visudo -c
  counterexamples: visudo
ceph:
  is: network
  flags: -f= --format=
  version: -s -v
  reads: status, df, versions, osd tree|df|stat, osd pool ls, mon|pg stat
  commands:
    health: {operand: detail}
  examples: ceph osd tree
  counterexamples: ceph health mute OSD_DOWN
squeue sinfo sacct lpstat klist:
  flags: -[alt] -[ujpo]=
  examples: squeue -u app
