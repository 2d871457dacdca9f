# The machine: its hardware, accounts, processes, network, services and logs.
? uname arch lsb_release lscpu lsmem lsblk lsusb lsmod lsscsi lsipc lslogins modinfo sw_vers free uptime
  getent groups users who w last lastb finger pinky hostid getenforce sestatus aa-status systemd-detect-virt runlevel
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
? ps pstree lsof lslocks lsns ipcs pmap pwdx vmstat iostat mpstat numastat findmnt systemd-cgls netstat
: is: inventory sandbox
  flags: any
  examples: ps -eo pid,rss,cmd --sort=-rss
pidstat:
  is: inventory sandbox
  flags: -[dhHIlRrstuvwU] -[CGpT]= --human
  runs: -e
  examples: pidstat -u 1 3
  counterexamples: pidstat -e touch x
df:
  is: sandbox
  flags: any
  examples: df -hT
pgrep pidof:
  is: inventory sandbox
  flags: any
  prints: {numbers: '(-[fnoxs]+ )*(-u \S+ )?[^-]\S*'}
  examples: lsof -p $(pgrep -n nginx)
top htop iotop:
  is: inventory sandbox
  flags: -[bcHiS1] -[ndpuUoeE]= -w[=]
  examples: top -bn1 -o %MEM
sar:
  is: inventory
  flags: -[AbBdhpqrRStuvwW] -[nPsefi]=
  writes: -o
  examples: sar -u 1 3
  counterexamples: sar -o out 1 3
fuser:
  is: sandbox
  flags: -[vmua46] -n=
  writes: -k --kill
  examples: fuser -v 8080/tcp
  counterexamples: fuser -k 8080/tcp
lspci:
  is: inventory
  flags: -[vknmtD] -[sd]=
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
  flags: -[osLUt]=
  examples: blkid -o value -s UUID /dev/sda1
  counterexamples: blkid -g
nvidia-smi:
  is: inventory whole-words
  flags: -L -q -d= -i= -l= -query-gpu= -query-compute-apps= -format= -list-gpus
  operands: 0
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
hostnamectl timedatectl localectl:
  is: inventory
  effect: read
  flags: --no-pager --static --json= -p= --property= --value
  reads: status, show, list-*, timesync-status, show-timesync
  examples: timedatectl; hostnamectl status
  counterexamples: hostnamectl hostname web1
loginctl networkctl resolvectl coredumpctl machinectl busctl:
  is: inventory sandbox
  effect: read
  flags: -a --no-pager --no-legend --all --since=
  reads: list, list-*, status, show-*, info, query, statistics, user-status, session-status, tree
  examples: resolvectl status
  counterexamples: resolvectl flush-caches
systemctl:
  is: sandbox helps
  effect: read
  flags: -[alqr] -[tpPno]= --user --system --all --full --failed --quiet --type= --state= --property= --value --lines=
    --output= --no-pager --no-legend --plain --reverse --recursive --after --before --show-types
  reads: status, show, cat, is-*, list-*, get-default, show-environment, help
  changes: start, stop, restart, reload, enable, disable, mask, unmask, daemon-reload, kill, edit, reboot, poweroff,
    reset-failed
  examples: systemctl --failed; systemctl is-active nginx
  counterexamples: systemctl -p status restart nginx
systemd-analyze:
  is: sandbox
  effect: read
  flags: --no-pager
  reads: time, blame, critical-chain, verify, security, calendar, timespan, cat-config, unit-paths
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
  flags: --lines= --nostream --err --out -f -NUM
  reads: status, list, ls, jlist, describe, show, info, logs, tail, pid, summary, version, print
  examples: supervisorctl status
  counterexamples: pm2 restart all
journalctl:
  is: sandbox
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
  is: inventory
  flags: -[ubt]=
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
  needs: -s --show --summary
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
  flags: -[aAxiHcj] -[dl]= --all --health --info --scan
  values: {-l=: error|selftest}
  examples: smartctl -H /dev/sda
  counterexamples: smartctl -t long /dev/sda
pvs vgs lvs pvdisplay vgdisplay lvdisplay:
  is: inventory
  flags: -[av] -o= --units= --noheadings
  examples: lvs -a
zfs zpool btrfs nvme:
  is: inventory
  flags: -[Hprvxh] -[ot]=
  reads: list, get, status, iostat, history, smart-log, filesystem show|df|usage, subvolume list
  examples: zpool status -x
  counterexamples: zfs destroy a
ip bridge:
  is: sandbox inventory whole-words ordered
  version: -V
  flags: -4 -6 -s -d -o -j -p -c -h -br -brief -json -pretty -color -stats -details -oneline
  commands:
    a|addr|address: {effect: read, reads: 's, sh, show, l, list, ls'}
    l|link|r|ro|route|n|neigh|neighbor|neighbour|rule|maddr|netns|tunnel|fdb|vlan:
      effect: read
      reads: show, sh, list, ls, lst, get, g
  examples: ip -br addr; ip route get 192.0.2.1
  counterexamples: |
    ip l s eth0 down
    ip netns exec a ls
    ip -b cmds
ss:
  is: sandbox inventory
  flags: -[tulnpaxwsoeimr46HOZ] -[fA]= --tcp --udp --listening --numeric --processes --all --summary --no-header --info
    --extended --memory --options --resolve --unix --ipv4 --ipv6 --oneline
  writes: -K -D= --kill --diag=
  examples: ss -tlnp state established
  counterexamples: ss -K dst 192.0.2.1
ifconfig ethtool iwconfig:
  is: sandbox inventory
  flags: -[aiSk]
  operands: 1
  does: changes an interface
  examples: ifconfig -a
  counterexamples: ifconfig eth0 down
route arp:
  is: sandbox inventory
  flags: -[naev46]
  operands: 0
  examples: route -n
  counterexamples: arp -d 192.0.2.1
iptables ip6tables:
  is: sandbox inventory
  needs: -[LS] --list --list-rules
  flags: -[nvxw] -t= --line-numbers --numeric --verbose --table=
  examples: iptables -t nat -nvL
  counterexamples: iptables -L -Z
iptables-save ip6tables-save:
  is: sandbox inventory
  flags: -c -t=
  examples: iptables-save -t nat
  counterexamples: iptables-save -f rules
nft:
  is: sandbox inventory
  flags: -[anjs]
  commands:
    list: {operand: '[\w-]+'}
  examples: nft list ruleset
  counterexamples: nft list ruleset \; flush ruleset
ufw fail2ban-client:
  is: sandbox inventory
  reads: status, version, show, app list
  examples: ufw status verbose
  counterexamples: ufw allow 22
firewall-cmd:
  is: sandbox inventory
  flags: --state --list-* --get-* --query-* --zone= --permanent
  examples: firewall-cmd --list-all
  counterexamples: firewall-cmd --reload
tc nmcli:
  is: sandbox inventory
  flags: -[st]
  reads: qdisc|class|filter|connection|con|device|dev show, device|dev|general status
  examples: tc -s qdisc show
  counterexamples: tc qdisc del dev eth0 root
tcpdump tshark:
  needs: -r=
  flags: -[nvqAXxetS] -[cY]=
  does: captures traffic
  examples: tcpdump -nn -r a.pcap port 443
  counterexamples: tcpdump -r a.pcap -w b.pcap
chronyc:
  flags: -[nv]
  commands:
    tracking|sources|sourcestats|activity: {operands: 0}
  examples: chronyc tracking
  counterexamples: chronyc makestep
ldconfig:
  is: inventory
  needs: -p --print-cache
  examples: ldconfig -p
  counterexamples: ldconfig
nginx:
  version: -v -V
  needs: -[tT]
  flags: -q
  does: starts or signals the server
  examples: nginx -T
  counterexamples: nginx -t -c ./a.conf
apachectl apache2ctl httpd:
  flags: any
  matches: -[vVtSM]|configtest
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
  is: sandbox never-routine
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
procs smem slabtop lsfd lsirq lsdev:
  is: inventory sandbox
  flags: -[torkp] -s= --tree --once --sortd= --sorta=
  examples: slabtop -o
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
  flags: --scan --brief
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
  is: sandbox
  flags: any
  matches: (-p|--pid) \d+
  examples: prlimit --pid 1
  counterexamples: prlimit --pid 1 --nofile=10
conntrack:
  is: sandbox inventory
  needs: -[LSC] --dump --stats --count
  flags: -[psd]= --dport= --sport= --state=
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
