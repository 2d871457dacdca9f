# Text, and structured data.
head tail ghead gtail tac:
  flags: any
  prints: {lines: '(-n ?\+?\d+|-\d+)?'}
  examples: tail -n "$n" -f a.log
wc:
  is: names-only
  flags: any
  prints: {numbers: '-[lcwm]'}
  examples: echo $(( $(wc -l < a) + 1 ))
? nl cut paste join tr rev fold fmt pr expand unexpand column col colrm numfmt od hexdump hd strings tsort ptx factor
  expr yes cal ncal ts uuidgen mcookie getconf locale tput figlet hexyl
  choose gron
: flags: any
  examples: cut -d, -f1 a.csv | tr a-z A-Z | column -t
printenv envsubst:
  is: environment
  flags: any
  examples: printenv HOME
base64 base32 basenc:
  flags: -[dDi] -w= --decode --ignore-garbage --wrap= --base*
  examples: base64 -d <<< aGk=
  counterexamples: base64 -i a -o b
datamash:
  flags: -[HWsfi] -[tgR]= --headers --header-in --header-out --sort --group= --whitespace --field-separator= --narm
  examples: datamash -s -g 1 sum 2
  counterexamples: datamash --sort-cmd ./x -s -g 1 sum 2
seq:
  flags: any
  prints: {numbers: '(-w )?\d+( \d+){0,2}'}
  examples: for i in $(seq 1 3); do echo $((i * 2)); done
bc:
  flags: -[lqsw] --mathlib --quiet
  examples: echo '2^10' | bc -l
sort gsort:
  is: abbreviates
  flags: -[bdfgiMhnRrVcCmsuz] -[kStT]= --ignore-leading-blanks --dictionary-order --ignore-case --general-numeric-sort
    --ignore-nonprinting --month-sort --human-numeric-sort --numeric-sort --random-sort --random-source= --reverse
    --sort= --version-sort --batch-size= --check --debug --files0-from= --key= --merge --stable --buffer-size=
    --field-separator= --temporary-directory= --parallel= --unique --zero-terminated
  writes: -o= --output=
  runs: --compress-program=
  values: {-o= --output=: /dev/(stdout|null)}
  prints: {lines: '(-[nruVh]+ ?)*'}
  examples: sort -t, -k2,2nr --uniq a.csv
  counterexamples: |
    sort -uo a a
    sort --out=b a
uniq:
  flags: -[cdDiuz] -[fsw]= --count --repeated --all-repeated --unique --ignore-case --skip-fields= --skip-chars=
    --check-chars= --group --zero-terminated
  operands: 1
  does: writes its second file
  prints: {lines: ''}
  examples: uniq -c -f 1 a
  counterexamples: |
    uniq a b
    uniq ./*.txt
shuf:
  flags: -[erz] -[in]= --echo --repeat --head-count= --input-range= --random-source=
  writes: -o= --output=
  examples: shuf -n 3 a
  counterexamples: shuf -o a a
xxd:
  is: whole-words ordered
  flags: -a -b -C -E -e -i -p -ps -plain -r -u -d -rp -c= -g= -l= -s= -o= -n= -len= -cols= -seek= -c1* -c2* -c3* -c4* -c8
    -g1 -g2 -g4 -g8 -l1* -l2* -l3* -l4* -l5* -l6* -l8*
  operands: 1
  does: writes its second file
  examples: xxd -l 64 a.bin
  counterexamples: xxd -r a.hex a.bin
iconv:
  flags: -[cls] -[ft]= --from-code= --to-code= --list --silent
  writes: -o= --output=
  examples: iconv -f latin1 -t utf8 a
  counterexamples: iconv -o b a
date gdate:
  flags: -[uR] -[dfr]= -I[=] --utc --universal --date= --file= --reference= --iso-8601 --rfc-3339= --rfc-email
    --rfc-2822 --debug
  writes: -s= --set=
  operand: \+.*
  does: sets the clock
  prints:
    numbers: (-u )?((-[dr] |--date=)\S+ )?(-u )?\+(%[sYmdHMSNjuV]|%3N)+
    names: (-u )?((-[dr] |--date=)\S+ )?(-u )?(\+(%[sYymdHMSNFTbZ]|%3N|\w)(%[sYymdHMSNFTbZ]|[\w:./-])*|-I\w*|--iso-8601\S*)
  examples: date -u -d '1 hour ago' +%FT%TZ
  counterexamples: date 010112002030
sed gsed:
  is: abbreviates open-ended
  flags: -[nErsuz] -[el]= --quiet --silent --regexp-extended --separate --unbuffered --null-data --expression= --posix
    --line-length= --debug --sandbox --follow-symlinks
  writes: -i[=] -I[=] --in-place
  runs: -f= --file=
  check: sed
  prints: {lines: '-n \d+(,\d+)?p|\d+[dq]'}
  examples: |
    sed -n '/^w /,/e$/{s|a/b|w|gp;}' a
    sed -e ':a;N;$!ba' -e 's/[/]\n/ /g' -e '1i title; w x' a
  counterexamples: |
    sed --in s/a/b/ a
    sed 's/a/b/ge' a
    sed -n -e p -e 'W out' a
    sed ':a;w out' a
awk gawk mawk nawk:
  is: ordered open-ended
  flags: -[Fve]= -[bcPMS] --field-separator= --assign= --source= --posix --csv --re-interval --sandbox --bignum
  runs: -[filE]= --file= --include= --load= --exec=
  check: awk
  operand: (?!-\w).*
  prints: {first-words: '(NR\0?>\0?\d\0?|/[\w|-]+/\0?|\$\d\0?([=!]=|>)\0?"?\w+"?\0?)?\{\0?print\0\$1\0?\}'}
  examples: |
    awk -F'|' '$3 > 1 || /a|b>/ {print ($1 > 2), $2 / 4, "a > b"}' a
    awk '{print $1 | "sort -rn"}' a
  counterexamples: |
    awk '{print $1 >> "b"}' a
    awk 'BEGIN {"touch x" | getline}'
    awk '{x = 4 / 2; print > "f"; y = 1 / 2}'
    awk '{if (1) /"/; system("x") }#"'
    gawk -e 1 a -i inplace
    gawk -i inplace 1 a
jq gojq:
  flags: any
  examples: jq -r --arg k "$k" '.[$k]' *.json
jaq:
  flags: -[cenrRsjS] --arg== --argjson== --raw-output --compact-output --slurp --null-input
  writes: -i --in-place
  examples: jaq -r .name a.json
  counterexamples: jaq -i . a.json
yq xq tomlq:
  flags: -[rjyYcCMNPenS0v] -[opI]= --output-format= --input-format= --indent= --prettyPrint --no-* --colors --tojson
    --exit-status --null-input --unwrapScalar --raw-output --yaml-output --compact-output --sort-keys --arg==
    --argjson== --front-matter= --xml-*= --csv-separator= --expression=
  writes: -i --inplace --in-place -s= --split-exp=
  operand: (?!.*\bsystem\s*\().*
  examples: yq e -o=json '.a' a.yaml
  counterexamples: yq -Pi . a.yaml
dasel:
  flags: -[frws]= --file= --read= --write= --selector= --pretty
  operand: (?!put$|delete$)[^\0]*
  examples: dasel -f a.toml -r toml '.name'
  counterexamples: dasel put -f a.json -v 1 a
json.tool:
  flags: --sort-keys --no-ensure-ascii --json-lines --indent= --tab --no-indent --compact
  operands: 1
  does: writes its second file
  examples: python3 -m json.tool a.json
  counterexamples: python3 -m json.tool a.json b.json
json_pp:
  is: whole-words
  flags: -json_opt=
  examples: cat a.json | json_pp
  counterexamples: json_pp -f eval
xmllint:
  is: whole-words
  flags: -format -noout -xpath= -schema= -relaxng= -valid -dtdvalid= -html -recover -noblanks -nonet -c14n -pretty=
    -encode= -nowarning -huge -noent
  writes: -o= -output=
  examples: xmllint --xpath '//a' a.xml
  counterexamples: xmllint --output b.xml a.xml
xmlstarlet:
  commands:
    sel|select|val|validate|el|elements|fo|format:
      flags: any
  examples: xmlstarlet sel -t -v //a a.xml
  counterexamples: xmlstarlet ed -L -d //a a.xml
htmlq pup:
  flags: -[tpw] -[af]= --text --pretty --attribute= --filename= --color
  examples: htmlq -a href a < a.html
  counterexamples: htmlq -o out a
csvcut csvlook csvstat csvgrep csvsort csvjson csvjoin csvformat csvstack:
  flags: any
  examples: csvcut -c 1,3 a.csv | csvlook
xsv qsv:
  flags: -[nHaiRNv] -[dslec]= --no-headers --delimiter= --select= --everything --limit= --start= --end= --len= --reverse
    --numeric --ignore-case --invert-match --just-names
  reads: count, headers, select, search, slice, sort, stats, frequency, table, flatten, sample, fmt, join
  examples: xsv select name a.csv
  counterexamples: xsv select -o b.csv name a.csv
mlr:
  leading: --csv --tsv --json --icsv --itsv --ijson --ijsonl --ocsv --otsv --ojson --ojsonl --opprint --oxtab --omd
    --c2* --j2* --t2* --barred --from= --ifs= --ofs= --headerless-csv-output
  commands:
    cat|head|tail|cut|sort|count|count-distinct|uniq|stats1|top|summary|rename|reorder|tac:
      flags: -[acdnorux] -[fg]= -nr= -nf=
      matches: (?!.*\bthen (?!(cat|head|tail|cut|sort|count|uniq|stats1|top|tac)( |$)))[^\0]*
  examples: mlr --icsv --opprint sort -nr n then head -n 3 a.csv
  counterexamples: |
    mlr -I --csv sort -f a a.csv
    mlr --csv cat then tee b.csv a.csv
    mlr --csv put 'tee > "b", $*' a.csv
sd:
  flags: -[Fsp] -[fn]= --fixed-strings --preview --flags=
  operands: 2
  does: edits files
  examples: cat a | sd old new
  counterexamples: sd old new a
man:
  flags: -[kfwa] --where --apropos --whatis
  values: {-P= --pager=: cat}
  examples: man -P cat 5 crontab
  counterexamples: man -P 'touch x' ls
apropos whatis:
  flags: -[aerwl] -s=
  examples: apropos socket
glow mdcat:
  flags: -[sw]=
  operand: .*\.(md|markdown)
  examples: glow README.md
  counterexamples: glow config
jc:
  flags: any
  operands: 0  # it would run an operand as a command
  examples: df | jc --df -p
  counterexamples: jc ls
jp jless:
  flags: -[uc] -f= --unquoted --filename=
  examples: jp -f a.json a.b
in2csv:
  flags: -[nH] -[fde]= --sheet= --names --format=
  examples: in2csv --sheet a b.xlsx
  counterexamples: in2csv --write-sheets - a.xlsx
aspell:
  flags: -l= --lang= --mode=
  reads: list, dicts, dump dicts
  examples: aspell list < a.txt
  counterexamples: aspell check a.txt
uchardet chardetect isutf8 spell diction style:
  examples: uchardet a.csv
wdiff dwdiff:
  flags: -[123isnc]
  examples: wdiff -s a b
  counterexamples: wdiff -a a b
tldr:
  flags: -l -p= --list
  examples: tldr tar
  counterexamples: tldr --update
parquet-tools pqrs avro-tools:
  flags: -n= --head= --json --detailed
  reads: schema, meta, head, cat, show, inspect, rowcount, getschema, getmeta
  examples: parquet-tools schema a.parquet
  counterexamples: parquet-tools merge a b
