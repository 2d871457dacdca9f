# HTTP, DNS and TLS clients.
curl:
  is: network downloader
  takes: -P= --output-dir= --proto-redir=
  version: -V
  targets: operands --url= -x= --proxy=
  check: curl
  flags: -[sSLfIiGkvgN46q0#nZl] -[HAemuwrbdEzyY]= --silent --show-error --location --fail --fail-with-body --fail-early
    --head --include --show-headers --get --insecure --verbose --globoff --no-buffer --no-progress-meter --no-keepalive
    --ipv4 --ipv6 --header= --user-agent= --referer= --max-time= --connect-timeout= --user= --write-out= --range=
    --cookie= --data= --data-raw= --data-ascii= --data-binary= --data-urlencode= --url-query= --compressed --retry=
    --retry-delay= --retry-max-time= --retry-all-errors --retry-connrefused --max-redirs= --max-filesize= --limit-rate=
    --resolve= --connect-to= --cacert= --capath= --cert= --key= --cert-type= --http1.0 --http1.1 --http2
    --http2-prior-knowledge --http3 --tlsv1* --tls-max= --ciphers= --noproxy= --netrc --basic --digest --ntlm
    --negotiate --oauth2-bearer= --aws-sigv4= --path-as-is --progress-bar --parallel --raw --unix-socket= --interface=
    --trace-time --time-cond= --list-only --no-location --proto= --netrc-file= --netrc-optional --ssl-reqd
    --speed-limit= --speed-time= --keepalive-time= --tcp-nodelay --anyauth --cert-status --pinnedpubkey= --parallel-max=
  writes: -[OJ] -[oDcTFQX]= --output= --remote-name --remote-name-all --dump-header= --cookie-jar= --upload-file=
    --form= --form-string= --json= --request= --trace= --trace-ascii= --stderr= --libcurl= --etag-save= --hsts=
    --alt-svc= --quote=
  runs: -K= --config=
  values:
    -X= --request=: GET|HEAD|OPTIONS
    -o= --output= -D= --dump-header= -c= --cookie-jar= --trace= --trace-ascii= --stderr=: -|/dev/(null|stdout|stderr)
  examples: |
    curl -sS -D - -o /dev/null -H "Authorization: Bearer $TOKEN" "https://example.com/$id"
    curl -G -d q=1 https://example.com
  counterexamples: |
    curl -d q=1 https://example.com
    curl -G -d q=1 https://example.com --next -d q=1 https://example.com
    curl -w '%output{a}' https://example.com
    curl gopher://example.com:6379/_FLUSHALL
    curl -H 'X-HTTP-Method-Override: DELETE' https://example.com
wget:
  is: network downloader
  takes: -[oP]= --directory-prefix=
  version: -V
  targets: operands
  needs: --spider -O= --output-document=
  does: saves a file
  check: headers
  flags: -[qSv46] -[TtU]= -nv --quiet --server-response --no-verbose --timeout= --tries= --header= --user-agent=
    --no-check-certificate --max-redirect= --user= --password= --content-on-error --no-hsts --no-cache
  values: {-O= --output-document=: -|/dev/(null|stdout)}
  examples: wget -qO- https://example.com
  counterexamples: |
    wget https://example.com
    wget -qO- --post-data a=1 https://example.com
iwr irm Invoke-WebRequest Invoke-RestMethod:
  is: network downloader whole-words
  effect: run
  counterexamples: iwr https://example.com
http https xh xhs:
  is: network
  flags: -[hbvIFjq] -[paA]= --headers --body --verbose --ignore-stdin --follow --json --print= --pretty= --auth=
    --auth-type= --timeout= --verify= --check-status --all
  check: httpie
  examples: http GET example.com/a q==1 Accept:text/plain
  counterexamples: |
    http example.com/a name=b
    http DELETE example.com/a
dig delv:
  is: network resolver
  flags: any
  check: dns
  version: -v
  examples: dig @192.0.2.1 +short example.com MX
kdig drill:
  is: network resolver
  flags: -[46TDSQ] -[px]=
  check: dns
  examples: drill -T example.com
  counterexamples: drill -w answer example.com
whois dog doggo:
  is: network
  flags: any
  examples: whois example.com
host nslookup:
  is: network resolver
  flags: any
  examples: nslookup -type=mx example.com
ping ping6:
  is: probe
  targets: operands
  flags: -[46nqvDOa] -[ciWwstIM]=
  examples: ping -c 3 example.com
  counterexamples: ping -f example.com
traceroute traceroute6 tracepath mtr:
  is: network probe
  flags: any
  examples: mtr -rwc 10 example.com
nc ncat netcat:
  is: network
  needs: -z
  does: sends data
  flags: -[vnu46] -w=
  check: nc
  examples: nc -zv -w 2 example.com 443
  counterexamples: nc example.com 6379
ssh-keyscan:
  targets: operands
  flags: -[H46v] -[tTp]=
  examples: ssh-keyscan -t ed25519 example.com
ssh:
  is: network ordered remote runs-input
  version: -V
  flags: -[46aCnqTtvx] -[il]=
  takes: -[BbcDEeFIJLmOPQRSWw]=
  values:
    -o=: (?i)(BatchMode|ConnectTimeout|ConnectionAttempts|ServerAlive\w+|LogLevel|IdentitiesOnly)[= ]\w+|StrictHostKeyChecking[= ]yes
  targets: first
  port: -p=
  launches: 1
  check: ssh
  examples: |
    ssh -V
    ssh -o BatchMode=yes web1 'df -h | tail -3; systemctl status nginx'
    ssh web1 -p 2222 sudo journalctl -u nginx -n 50
    ssh web1 curl -s localhost:8080/health
  counterexamples: |
    ssh web1
    ssh web1 rm a
    ssh web1 echo 'a; rm b'
    ssh web1 'ls > a'
    ssh web1 ls ./*
    ssh web1 "ls $dir"
    ssh web1 -o ProxyCommand=./x ls
    ssh -L 80:db:80 web1 ls
    ssh web1 curl https://example.com
    ssh web1 ssh web2 ls
    cat a.sh | ssh web1 sh
scp sftp ftp lftp telnet socat mosh nmap masscan ab wrk hey k6 vegeta siege aria2c yt-dlp nsupdate mail sendmail:
  is: network
  targets: urls
  effect: run
  does: sends data or saves files over the network
  counterexamples: scp a example.com:b
grpcurl:
  is: network whole-words ordered
  flags: -plaintext -insecure -H= -proto= -import-path= -protoset= -cacert= -max-time= -v
  targets: first
  matches: (-\w+ |-(H|proto|import-path|protoset|cacert|max-time) \S+ )*[^-]\S* (list|describe)( [\w.]+)?
  operand: '[^/]*'
  examples: grpcurl -plaintext example.com:50051 list
  counterexamples: grpcurl example.com:50051 a.B/Delete
ipcalc sipcalc:
  flags: any
  examples: ipcalc 192.0.2.0/24
rclone:
  is: network
  flags: -[Rv] --max-depth= --json --recursive --include= --exclude= --fast-list --one-way
  reads: ls, lsd, lsl, lsf, lsjson, size, about, listremotes, version, check, md5sum
  commands:
    cat: {is: fetches-files}
  secrets: config show|dump
  examples: rclone lsd remote:bucket
  counterexamples: rclone sync a remote:b
tailscale:
  is: sandbox
  flags: --json -[46]
  reads: status, ip, version, netcheck, whois, ping
  examples: tailscale status
  counterexamples: tailscale up
ldapsearch ldapwhoami:
  is: network
  flags: -[xLZv] -[bDwszl]=
  targets: -H= -h=
  examples: ldapsearch -xLLL -b dc=example uid=a
  counterexamples: ldapsearch -t -b dc=example
showmount rpcinfo fping snmpget snmpwalk:
  is: network
  flags: -[eapq] -[cv]=
  examples: showmount -e example.com
sslscan:
  targets: operands
  flags: --no-colour --show-certificate --tls* --sni-name=
  examples: sslscan example.com:443
  counterexamples: sslscan --xml=a example.com
