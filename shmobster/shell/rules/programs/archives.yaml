# Archives, compression, binaries, media, documents and keys.
tar gtar bsdtar:
  is: shows-copies
  check: tar
  needs: -t --list -d --diff --compare
  flags: -[vzjJaZ] -[CTX]= --verbose --gzip --gunzip --bzip2 --xz --zstd --lzma --auto-compress --wildcards --exclude=
    --full-time --numeric-owner --utc --totals --directory= --strip-components= --no-anchored --ignore-zeros
    --force-local
  values: {-f= --file=: '[^:]*|[^:]*/.*'}
  writes: -[cruAx] --extract --create --append --update --delete --index-file=
  runs: -[IF]= --use-compress-program= --to-command= --checkpoint-action= --rsh-command=
  forms:
    - flags: -x --extract
      needs: -O --to-stdout
    - flags: -c --create
      needs: -f= --file=
      values: {-f= --file=: '-'}
  examples: tar tzvf a.tgz; tar -xOf a.tar README
  counterexamples: |
    tar xf a.tar
    tar -tf host:a.tar
    tar -cOf a.tar b
unzip:
  is: ordered shows-copies
  needs: -[lptvzcZ]
  does: extracts files
  flags: -[qaC1] -P=
  operand: (?!-[^x]).*
  examples: unzip -qql a.zip
  counterexamples: |
    unzip a.zip
    unzip a.zip -l
zip:
  flags: any
  matches: (-sf|--show-files) [^-]\S*
  does: writes an archive
  examples: zip -sf a.zip
  counterexamples: zip a.zip b
gzip gunzip pigz unpigz bzip2 bunzip2 xz unxz lzma zstd unzstd brotli:
  needs: -[clt] --stdout --to-stdout --list --test
  flags: -[dkfqvn] -NUM -[123456789] -T= --decompress --keep --force --quiet --verbose --best --fast --long --robot
  forms:
    - operands: 0
  examples: gzip -dc a.gz; cat a | gzip | wc -c
  counterexamples: |
    gzip -dk a.gz
    zstd -c -o b a
zcat gzcat bzcat xzcat lzcat:
  flags: any
  examples: zcat -f a.log*
zstdcat lz4cat:
  flags: -[fq]
  examples: zstdcat a.zst
  counterexamples: zstdcat a.zst -o a
lz4:
  needs: -[ct] --list
  flags: -[dv]
  operands: 1
  examples: lz4 -dc a.lz4
  counterexamples: lz4 -d a.lz4
7z 7za 7zz 7zr:
  is: whole-words
  flags: -slt -ba -r -p*
  reads: l, t, h, i
  changes: a, x, e, d, u, rn
  examples: 7z l -slt a.7z
  counterexamples: 7z x a.7z
unrar rar:
  reads: l, lb, lt, v, t, p
  examples: unrar l a.rar
  counterexamples: unrar x a.rar
ar:
  flags: any
  matches: -?[tp]v? [^-@]\S*( [^-@]\S*)*
  examples: ar t liba.a
  counterexamples: ar x liba.a
jar:
  flags: any
  matches: (-?(tv?f|tfv|vtf) |--list (--file[= ]|-f ))[^-@]\S*( [^-@]\S*)*
  examples: jar tf a.jar
  counterexamples: jar xf a.jar
cpio:
  needs: -t --list
  flags: -[iv] --quiet
  examples: cpio -itv < a.cpio
  counterexamples: cpio -id < a.cpio
readelf size c++filt addr2line otool rpm2cpio lsar:
  flags: any
  examples: readelf -d a.so
nm:
  flags: -[aACDgjlnpPrSuUv] -[ft]= --demangle --dynamic --defined-only --undefined-only --extern-only --size-sort
    --print-size --format= --radix= --no-*
  runs: --plugin=
  operand: (?!@).*
  examples: nm -DC a.so
  counterexamples: nm -j --plugin=./a.so a.o
objdump:
  flags: -[aCdDfgGhlpRrsStTwxz] -[jMmb]= --demangle --disassemble --syms --headers --section-headers --private-headers
    --section= --source --no-* --dwarf --start-address= --stop-address= --file-headers --full-contents
  examples: objdump -d -M intel a.out
ldd:
  flags: -[vu]
  examples: ldd /usr/bin/jq
javap:
  is: whole-words
  flags: -c -p -v -l -s -private -public -verbose -constants -cp= -classpath=
  examples: javap -c -p A.class
  counterexamples: javap -J-javaagent:a.jar A
pdfinfo pdffonts soxi ogginfo:
  flags: any
  examples: pdfinfo a.pdf
pdftotext:
  is: whole-words
  flags: -layout -raw -f= -l= -enc= -nopgbrk -q
  matches: (\S+ )*\S+\.pdf -
  operands: 2
  examples: pdftotext -layout a.pdf -
  counterexamples: pdftotext a.pdf
identify:
  is: whole-words
  flags: -verbose -format= -ping -quiet -units=
  examples: identify -format '%wx%h' a.png
  counterexamples: identify -write b.png a.png
magick:
  commands:
    identify:
      is: whole-words
      flags: -verbose -format= -ping
  examples: magick identify a.png
  counterexamples: magick a.png b.jpg
exiftool:
  flags: any
  matches: >-
    ((-([asnjGgrHXTeu]\d?|json|csv|all|common|ee|(?i:(gps|image|file|create|modify|datetime|make|model|mime|orientation|duration|exif:|xmp:)[\w:*]*))|[^-\s]\S*)(\x20|$))+
  examples: exiftool -s -GPSPosition a.jpg
  counterexamples: |
    exiftool -all= a.jpg
    exiftool -w txt a.jpg
ffprobe:
  is: whole-words
  flags: -v= -loglevel= -hide_banner -show_format -show_streams -show_entries= -show_chapters -show_frames -show_packets
    -select_streams= -of= -print_format= -i= -count_frames -pretty
  version: -version
  examples: ffprobe -v error -show_format -of json a.mp4
  counterexamples: ffprobe -report a.mp4
mediainfo:
  flags: -f --Full --Output --Inform
  examples: mediainfo --Output=JSON a.mkv
  counterexamples: mediainfo --LogFile=a.txt a.mkv
pandoc:
  flags: -s -[fr]= --from= --standalone --wrap= --toc --columns= --list-*
  values: {'-[tw]= --to=': 'plain|markdown\w*|gfm|html5?|rst|json|latex|commonmark'}
  operand: (?!lua$|server$).*
  writes: -o= --output=
  examples: pandoc -t plain a.docx
  counterexamples: pandoc --filter ./x a.md
ffmpeg convert mogrify sox gs strip objcopy:
  effect: change
  does: writes files
  version: -version
  examples: ffmpeg -version
  counterexamples: ffmpeg -i a.mov a.mp4
openssl:
  is: whole-words
  flags: -in= -inform= -outform= -noout -text -help
  writes: -out= -keyout= -sess_out= -keylogfile= -writerand= -CAcreateserial
  commands:
    version|ciphers|list|errstr|prime|help:
      flags: -generate -bits= -hex -a -v -V -s -d -tls1* -*-algorithms -*-commands -providers
    x509|crl|req|asn1parse|pkcs7|crl2pkcs7:
      flags: -subject -issuer -dates -enddate -startdate -serial -fingerprint -sha1 -sha256 -md5 -ext= -modulus -pubkey
        -checkend= -checkhost= -checkip= -hash -subject_hash -issuer_hash -purpose -nameopt= -certopt= -ocsp_uri -email -verify
        -print_certs -nocrl -certfile= -nextupdate -lastupdate -i -dateopt=
    rsa|ec|pkey|pkcs12:
      is: secret
      flags: -check -modulus -pubout -pubin -info -nokeys -passin= -clcerts
    verify:
      flags: -CAfile= -CApath= -untrusted= -verbose -purpose= -show_chain -partial_chain -verify_hostname=
    dgst|sha1|sha256|sha384|sha512|md5:
      flags: -sha* -md5 -hex -binary -r -c -hmac= -verify= -signature= -sigopt=
    genrsa|genpkey|ecparam|passwd:
      is: secret
      flags: -aes* -algorithm= -pkeyopt= -name= -genkey -list_curves -apr1 -1 -5 -6 -salt= -table -stdin
    speed: {flags: -seconds= -evp= -bytes= -multi= -elapsed -mr}
    ts: {flags: -query -reply -verify -data= -queryfile= -CAfile= -untrusted= -partial_chain -sha*}
    rand|base64:
      flags: -hex -base64 -d -e -A
    s_client:
      targets: -connect=
      flags: -servername= -showcerts -brief -status -tls1* -alpn= -CAfile= -verify= -verify_return_error -starttls=
        -cipher= -verify_hostname= -quiet -4 -6 -tlsextdebug -no_ign_eof
      operands: 0
      check: silent
  examples: |
    openssl x509 -in a.pem -noout -dates
    echo | openssl s_client -connect example.com:443
  counterexamples: |
    openssl req -new -x509 -keyout a.key
    echo FLUSHALL | openssl s_client -connect example.com:6380
ssh-keygen:
  needs: -[lLyB] -F=
  flags: -v -[fE]=
  examples: ssh-keygen -lf a.pub
  counterexamples: ssh-keygen -R example.com
ssh-add:
  needs: -[lL]
  examples: ssh-add -l
  counterexamples: ssh-add -D
gpg gpg2:
  needs: -[kK] --list-keys --list-secret-keys --list-public-keys --list-sigs --fingerprint --verify --show-keys
    --list-packets
  flags: --keyid-format= --with-colons --with-fingerprint --with-keygrip --batch
  examples: gpg --verify a.sig a
  counterexamples: gpg --import a.asc
keytool:
  is: whole-words
  needs: -list -printcert -printcertreq
  flags: -v -rfc -keystore= -storepass= -storetype= -alias= -file= -cacerts -jarfile=
  examples: keytool -list -keystore a.jks
  counterexamples: keytool -delete -alias a
pdfimages pdfdetach:
  is: whole-words
  needs: -list
  does: extracts files
  examples: pdfimages -list a.pdf
  counterexamples: pdfimages a.pdf out
qpdf:
  needs: --check --show-npages --show-encryption --show-pages --is-encrypted
  operands: 1
  operand: (?!@).*
  examples: qpdf --check a.pdf
  counterexamples: qpdf a.pdf b.pdf
pngcheck jpeginfo webpinfo tiffinfo h5ls ncdump:
  flags: -[vchr]
  examples: pngcheck -v a.png
  counterexamples: pngcheck -x a.mng
patchelf:
  flags: --print-*
  matches: (--print-\S+ )+[^-@]\S*
  examples: patchelf --print-rpath a.so
  counterexamples: patchelf --set-rpath a b.so
unsquashfs isoinfo cabextract:
  is: whole-words
  needs: -l
  flags: -i=
  examples: cabextract -l a.cab
  counterexamples: cabextract a.cab
qemu-img:
  flags: --output= --backing-chain -U
  reads: info, map, measure
  examples: qemu-img info a.qcow2
  counterexamples: qemu-img resize a.qcow2 +1G
cosign:
  is: network
  flags: --key= --certificate-identity* --certificate-oidc-issuer= --type= --signature= -o=
  reads: verify, verify-attestation, verify-blob, tree, triangulate, version
  examples: cosign verify --key a.pub example.com/a
  counterexamples: cosign sign example.com/a
step cfssl:
  flags: --short --format= --bundle --roots= -cert= -domain=
  targets: urls
  reads: certificate inspect|verify|fingerprint|lint, certinfo, version
  examples: step certificate inspect --short a.pem
  counterexamples: step certificate create a a.crt a.key
