# Databases, caches and queues.
psql:
  aims: {database: -d --dbname first PGDATABASE, host: -h --host PGHOST}
  is: network database runs-input
  version: -V
  flags: -[AtxXqlwWHebEnz01a] -[cdUFPR]= --command= --dbname= --username= --list --no-align --tuples-only --expanded
    --csv --html --quiet --no-psqlrc --no-password --field-separator= --pset= --echo-* --single-transaction
  targets: -h= --host= urls
  port: -p= --port=
  values: {-v= --set= --variable=: 'ON_ERROR_STOP=\w+'}
  writes: -[oL]= --output= --log-file=
  runs: -f= --file=
  check: psql
  examples: |
    psql "$DATABASE_URL" -Atc 'select now() - pg_last_xact_replay_timestamp()'
    psql -c '\dt+ public.*' -c 'explain (analyze, buffers) select 1'
  counterexamples: |
    psql -c 'select pg_terminate_backend(1)'
    psql -c 'select * into b from a'
    psql -c 'select * from a for update'
    psql -c "select nextval('a')"
    psql -c 'select app.lower(1)'
    psql -c '\! touch x'
    psql <<< 'select 1 \g out'
    psql -c 'show all; drop table a'
pg_isready:
  is: network
  flags: -q -[dUt]= --quiet --dbname= --username= --timeout=
  targets: -h= --host=
  port: -p= --port=
  examples: pg_isready -h db.example.com
pg_dump:
  is: network
  flags: -[sacCOxwvb] -[dUtTnNFEZ]= --format= --encoding= --compress= --create --verbose --schema-only --data-only --dbname= --username= --table= --schema= --exclude-*= --no-*
    --inserts --column-inserts --clean --if-exists
  targets: -h= --host= urls
  port: -p= --port=
  writes: -f= --file=
  examples: pg_dump -s -t orders shop
  counterexamples: pg_dump -f a.sql shop
pg_restore:
  needs: -l --list
  examples: pg_restore -l a.dump
  counterexamples: pg_restore -d shop a.dump
pg_config pg_lsclusters pg_controldata mysql_config:
  flags: any
  examples: pg_config --bindir
mysql mariadb:
  aims: {database: -D --database first, host: -h --host MYSQL_HOST}
  is: network database runs-input
  version: -V
  flags: -[BNstEvrHXA] -[euDS]= -p[=] --socket= --execute= --user= --database= --password --batch --skip-column-names --silent
    --table --vertical --raw --ssl-mode= --ssl --protocol= --connect-timeout= --default-character-set= --login-path=
    --safe-updates
  targets: -h= --host=
  port: -P= --port=
  writes: --tee=
  runs: --pager --init-command=
  check: mysql
  examples: mysql -u app -e 'SHOW FULL PROCESSLIST; SHOW REPLICA STATUS\G'
  counterexamples: |
    mysql -e "select 1 into outfile '/tmp/a'"
    mysql -e 'select 1 /*!; drop table a */'
    mysql -e 'system touch x'
    mysql shop < a.sql
mysqladmin mariadb-admin:
  is: network
  flags: -[vs] -u= -p[=] --user= --password
  targets: -h= --host=
  port: -P= --port=
  operand: ping|status|extended-status|processlist|variables|version
  examples: mysqladmin -u root status processlist
  counterexamples: mysqladmin status shutdown
mysqldump mysqlshow:
  is: network
  flags: -[dt] -u= -p[=] --user= --password --no-data --no-create-info --single-transaction --databases --where=
    --compact --routines --all-databases -[ABR] --triggers --events --quick --skip-*
  targets: -h= --host=
  port: -P= --port=
  examples: mysqldump --no-data shop
  counterexamples: mysqldump -r a.sql shop
sqlite3 duckdb:
  aims: {database: first}
  is: whole-words database runs-input
  version: -version
  flags: -readonly -header -noheader -column -csv -json -line -list -box -table -markdown -html -tabs -quote -batch
    -bail -echo -safe -separator= -nullvalue= -cmd= -c= -s=
  runs: -init=
  check: sqlite
  examples: sqlite3 -json a.db '.schema jobs' "select date('now'), count(*) from jobs"
  counterexamples: |
    sqlite3 a.db "select writefile('a', 'b')"
    sqlite3 a.db 'pragma journal_mode=wal'
    sqlite3 a.db 'pragma user_version(7)'
    sqlite3 a.db "vacuum into 'b.db'"
    duckdb -c "copy a to 'a.csv'"
clickhouse-client:
  aims: {database: -d --database, host: -h --host}
  is: network
  flags: -[qudf]= --query= --user= --password= --database= --format= --secure --time
  targets: -h= --host=
  port: --port=
  check: clickhouse
  examples: clickhouse-client -q 'select count() from hits'
  counterexamples: clickhouse-client -q 'optimize table hits'
trino presto cqlsh:
  is: network
  flags: -[eupk]= --execute= --catalog= --schema= --user= --output-format=
  targets: --server= first
  check: sql
  examples: cqlsh -e 'describe keyspaces'
  counterexamples: cqlsh -e 'truncate a'
redis-cli valkey-cli keydb-cli:
  aims: {database: -n -u, host: -h}
  is: network ordered ignores-case runs-input
  version: -v
  flags: -[c23] -[anri]= --user= --pass= --tls --insecure --cacert= --cert= --key= --sni= --raw --no-raw --csv --json
    --no-auth-warning
  targets: -h= -u=
  port: -p=
  changes: set, del, unlink, flushall, flushdb, expire, incr, decr, lpush, rpush, lpop, rpop, hset, sadd, zadd,
    config set, shutdown
  secrets: acl list|getuser
  commands:
    config get: {operand: '(?i)(?!.*(pass|auth))[a-z][^\0]*', forms: [is: secret]}
    ? ping, echo, info, dbsize, time, role, lastsave, monitor, keys, scan, randomkey, type, exists, ttl, pttl,
      expiretime, pexpiretime, dump, get, mget, strlen, getrange, getbit, bitcount, bitpos, hget, hmget, hgetall, hkeys,
      hvals, hlen, hexists, hstrlen, hscan, hrandfield, llen, lrange, lindex, lpos, scard, smembers, sismember,
      smismember, srandmember, sscan, sinter, sunion, sdiff, sintercard, zcard, zcount, zscore, zmscore, zrank,
      zrevrank, zrange, zrevrange, zrangebyscore, zrevrangebyscore, zrangebylex, zlexcount, zscan, zinter, zunion,
      zdiff, zrandmember, xread, xlen, xrange, xrevrange, xpending, xinfo, geopos, geodist, geohash, geosearch, pfcount,
      sort_ro, object, pubsub, command, subscribe, psubscribe, json.get, json.type, ft.info, ft.search, ft._list,
      ts.range, ts.get, slowlog get|len, client list|info|id|getname, memory usage|stats|doctor,
      latency latest|history|histogram|doctor, acl whoami|users|cat, module list,
      cluster info|nodes|slots|shards|keyslot|myid|countkeysinslot, script exists, function list,
      sentinel masters|master|replicas|slaves|sentinels|get-master-addr-by-name
    : flags: any  # after the command, every word goes to the server
  forms:
    - needs: --scan --bigkeys --memkeys --hotkeys --keystats --stat --latency --latency-history
      flags: --pattern= --count=
      operands: 0
    - {operands: 0, check: redis}
  examples: redis-cli -n 2 LRANGE jobs 0 -1; redis-cli --scan --pattern 'a:*'
  counterexamples: |
    redis-cli slowlog reset
    redis-cli --rdb dump.rdb
    redis-cli --eval a.lua get
    echo flushall | redis-cli
mongosh mongo:
  aims: {database: first, host: --host}
  is: network runs-input
  flags: -[up]= --quiet --eval= --username= --password= --authenticationDatabase= --tls --json --norc
  targets: --host= urls
  port: --port=
  operands: 1
  operand: (?!.*\.(js|mongodb)$).*
  check: mongo
  examples: |
    mongosh shop --quiet --eval 'db.orders.find({state: "new", n: {$gt: 1}}).limit(5)'
  counterexamples: |
    mongosh --eval 'db.orders.drop()'
    mongosh --eval 'db.a.aggregate([{$out: "b"}])'
    mongosh --eval 'db.a.find()' fix.js
etcdctl:
  is: network
  flags: -w= --write-out= --prefix --keys-only --print-value-only --limit= --cluster --cacert= --cert= --key=
  targets: --endpoints=
  secrets: watch
  reads: version, member|alarm|lease|user|role list, endpoint health|status|hashkv, snapshot status,
    user|role get, lease timetolive, auth status
  commands:
    get: {is: fetches-files}
  examples: etcdctl endpoint health --cluster
  counterexamples: etcdctl del a
? kafka-topics kafka-topics.sh kafka-consumer-groups kafka-consumer-groups.sh kafka-configs kafka-configs.sh kafka-acls
  kafka-acls.sh kafka-log-dirs kafka-log-dirs.sh
: is: network
  needs: --list --describe
  flags: --topic= --group= --all-groups --all-topics --all --members --state --offsets --verbose --entity-type=
    --entity-name= --under-replicated-partitions --unavailable-partitions --exclude-internal --command-config=
    --topic-list=
  targets: --bootstrap-server= --zookeeper=
  examples: kafka-topics.sh --bootstrap-server example.com:9092 --list
  counterexamples: kafka-consumer-groups --group a --reset-offsets --execute
kcat kafkacat:
  is: network
  needs: -[LCQ]
  flags: -[eqJuZO] -[tpocfKDs]=
  targets: -b=
  operands: 0
  examples: kcat -b example.com:9092 -L
  counterexamples: kcat -b example.com:9092 -P -t a
rpk nats:
  is: network
  flags: -[ap] --json --format=
  targets: --brokers= --server=
  reads: topic|group list|describe, cluster info|health, stream|consumer ls|list|info|report, server list|info, version
  examples: rpk topic list
  counterexamples: nats stream purge a
rabbitmqctl rabbitmq-diagnostics:
  is: network
  flags: -[qs] -[pn]= --vhost= --node= --formatter= --quiet --silent --no-table-headers
  secrets: environment, report
  reads: help, list_*, check_*, status, cluster_status, ping, version, alarms, memory_breakdown, listeners
  examples: rabbitmqctl list_queues name messages
  counterexamples: rabbitmqctl purge_queue a
influx:
  is: network
  flags: -[on]= --org= --name= --json
  targets: --host=
  reads: ping, version, bucket|org|task|user list
  examples: influx bucket list
  counterexamples: influx bucket delete -n a
nodetool:
  is: network
  reads: status, info, ring, describecluster, tpstats, tablestats, compactionstats, netstats, gossipinfo, version
  examples: nodetool status
  counterexamples: nodetool repair
dropdb createdb:
  effect: change
  is: network
  does: creates or drops a whole database
  takes: -[hpU]= --host= --port= --username=
  aims: {database: first, host: -h --host PGHOST}
  counterexamples: dropdb shop
createuser dropuser vacuumdb reindexdb pgbench mongorestore mongoimport mongodump mongoexport flyway liquibase:
  effect: change
  is: network
  counterexamples: dropuser app
