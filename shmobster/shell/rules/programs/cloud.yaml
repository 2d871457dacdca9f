# Cloud CLIs. Their flags are the parameters of an API call, so most rules take any flag and name the exceptions.
aws:
  is: network helps
  help: help
  aims: {account: '', profile: --profile, region: --region AWS_REGION AWS_DEFAULT_REGION}
  # Before the operation, any other flag takes no value: in `ssm --names delete-parameters get-a`, it is a deletion.
  leading: --profile= --region= --output= --query= --color= --cli-read-timeout= --cli-connect-timeout= --no-cli-pager
    --no-paginate --no-sign-request --no-verify-ssl --no-cli-auto-prompt --ca-bundle= --cli-binary-format=
  flags: any --profile= --region= --output= --query= --color= --cli-read-timeout= --cli-connect-timeout= --no-cli-pager
    --no-paginate --no-sign-request --no-verify-ssl --*-id= --*-ids= --*-name= --*-names= --*-arn= --*-arns= --*-time=
    --*-identifier= --*-url= --name= --names= --filter= --filters= --filter-pattern= --bucket= --key= --prefix=
    --cluster= --service= --services= --tasks= --task-definition= --dimensions= --time-period= --since= --path= --id=
    --max-items=
  targets: --endpoint-url=
  reveals: --debug --with-decryption --include-value --include-values
  commands:
    # These write their answer to a file that an operand names.
    ? s3api get-object|get-object-torrent|get-object-annotation|get-part, athena get-query-result-stream,
      gamelift get-game-session-log, glacier get-job-output, apigateway get-export|get-sdk, apigatewayv2 export-api,
      appconfig get-configuration|get-hosted-configuration-version, appconfigdata get-latest-configuration,
      ebs get-snapshot-block, appsync get-introspection-schema, codeartifact get-package-version-asset,
      iot-data get-thing-shadow, mediastore-data get-object, medialive describe-input-device-thumbnail,
      schemas get-code-binding-source, codeguruprofiler get-profile, lakeformation get-work-unit-results,
      workmailmessageflow get-raw-message-content, kinesis-video-* get-*, location get-map-*, geo-maps get-*,
      omics get-read-set|get-reference, medical-imaging get-*, iotwireless get-position-estimate|get-resource-position,
      tnb get-*-content|get-*-descriptor, sagemaker-geospatial get-tile,
      cloudfront get-function|get-connection-function, datazone get-lineage-event
    : effect: change
      does: writes a file
    s3 cp:
      is: fetches-files
      check: s3-copy
      forms: &dry-run
        - needs: --dryrun
          flags: --recursive --delete --exclude= --include= --acl= --size-only --exact-timestamps --storage-class=
            --no-progress --only-show-errors --quiet --cache-control= --content-type= --sse= --no-follow-symlinks
    ec2 describe-instance-attribute:
      values: {--attribute=: '(?i)(?!userdata)\w+'}
      forms: [{is: secret, flags: --attribute=}]
    # Their answers hold user data, environment variables or keys.
    ? ec2 describe-launch-template-versions|get-launch-template-data|describe-spot-fleet-requests|describe-vpn-connections,
      autoscaling describe-launch-configurations, elasticbeanstalk describe-configuration-settings,
      lambda get-function|get-function-configuration|list-functions|list-versions-by-function,
      ecs describe-task-definition, batch describe-job-definitions|describe-jobs, apprunner describe-service,
      codebuild batch-get-projects|batch-get-builds, amplify get-app|list-apps|get-branch|list-branches,
      glue get-connection|get-connections, sagemaker describe-*-lifecycle-config, opsworks describe-apps,
      cognito-idp describe-identity-provider, mq describe-configuration-revision, emr describe-cluster
    : check: whole-record
    s3 sync|mv|rm: {effect: change, forms: *dry-run}
    ec2 start-*|stop-*|reboot-*|terminate-*|run-instances|create-*|delete-*:
      needs: --dry-run
      flags: --instance-type= --count= --resources= --tags= --description= --force
  changes: >-
    * create-*|delete-*|put-*|update-*|modify-*|start-*|stop-*|reboot-*|terminate-*|run-*,
    * attach-*|detach-*|send-*|set-*,
    * invoke|publish|deploy|tag-*|untag-*|register-*|deregister-*|enable-*|disable-*, s3 mb|rb,
    configure set|import|sso, sqs receive-message|purge-queue, sso login|logout,
    cognito-identity get-id|get-open-id-token*,
    cognito-idp get-user-attribute-verification-code|get-tokens-from-refresh-token, stepfunctions get-activity-task,
    sagemaker get-scaling-configuration-recommendation, glue get-mapping, security-ir get-*-upload-url
  secrets: >-
    secretsmanager get-secret-value|batch-get-secret-value, configure get|export-credentials, s3 presign,
    * get-*token|get-*credentials|get-*credentials-*|get-*password*|get-login|get-*secret*|get-*-access-details,
    cognito-idp describe-user-pool-client, lightsail get-*key*,
    ec2 get-vpn-connection-device-sample-configuration, appsync list-api-keys,
    * get-*-embed-url|get-*-upload-url, emr-serverless get-dashboard-for-job-run
  reads: >-
    * describe-*|list-*|get-*|batch-get-*|batch-describe-*|lookup-*|search-*|head-*,
    * admin-get-*|admin-list-*|help|search,
    * wait *, help, s3 ls, logs tail|filter-log-events|test-metric-filter, dynamodb scan|query|transact-get-items,
    configure list|list-profiles, cloudformation validate-template|estimate-template-cost, route53 test-dns-answer,
    iam simulate-principal-policy|simulate-custom-policy, sts decode-authorization-message, events test-event-pattern,
    configservice select-resource-config, accessanalyzer validate-policy, ddb select, history list|show,
    rds download-db-log-file-portion, ecr batch-check-layer-availability, route53domains check-*, logs start-live-tail
  examples: |
    aws --profile dev ec2 describe-instances --instance-ids "$(cat id)" --query 'Reservations[]'
    aws s3 cp s3://a/b.json - | jq .
    aws s3 rm s3://a --recursive --dryrun
  counterexamples: |
    aws s3api get-object --bucket a --key b out
    aws s3 cp - s3://a/b
    aws s3 cp a s3://a/b --content-type --dryrun
    aws sqs receive-message --queue-url a
    aws --region list-users iam delete-user
    aws ssm --names delete-parameters get-a /prod/db
    aws ec2 stop-instances --instance-ids a --dry-run --no-dry
gcloud:
  is: network helps
  aims: {project: --project CLOUDSDK_CORE_PROJECT, region: --region, zone: --zone}
  flags: any --project= --account= --configuration= --format= --filter= --region= --zone= --location= --verbosity= -q
    --quiet
  runs: --flags-file=
  writes: --out-file= --output-file= --destination= --*-output-file=
  reveals: --log-http
  groups: alpha beta
  reads: version, info, help, topic *
  secrets: auth print-access-token|print-identity-token, auth application-default print-access-token,
    secrets versions access, config config-helper
  commands:
    ? access-context-manager|ai|api-gateway|app|artifacts|asset|auth|batch|bigtable|billing|builds|certificate-manager,
      components|composer|compute|config|container|dataflow|dataproc|datastore|deploy|deployment-manager|dns|domains,
      endpoints|eventarc|filestore|firestore|functions|iam|iap|identity|kms|logging|memcache|monitoring|network-management,
      org-policies|organizations|projects|pubsub|recommender|redis|resource-manager|run|scc|scheduler|secrets|services,
      source|spanner|sql|storage|tasks|workflows|alloydb
    : groups: >-
        accelerator-types accounts addresses api-keys backend-buckets backend-services backups buckets budgets
        certificates channels cloud-bindings clusters configs configurations connectors dashboards databases
        delivery-pipelines deployments disk-types disks docker domain-mappings endpoints environments executions
        firewall-policies firewall-rules fleet folders forwarding-rules health-checks images indexes instance-groups
        instance-templates instances interconnects jobs keyrings keys locations logs machine-images machine-types
        managed managed-zones memberships metrics models nats network-endpoint-groups networks node-pools objects
        operations os-login packages peerings policies project-info providers queues recommendations record-sets regions
        releases repos repositories reservations resource-policies revisions roles rollouts routers routes rules schemas
        security-policies service-accounts services sinks snapshots ssl-certificates ssl-policies subnets subscriptions
        tags target-http-proxies target-https-proxies target-pools targets tiers topics triggers unmanaged uptime
        url-maps users versions vpc-access vpn-gateways vpn-tunnels workload-identity-pools zones
      changes: create, delete, update, deploy, start, stop, reset, resize, set, unset, enable, disable, get-credentials,
        cp, rm
      secrets: print-access-token, print-identity-token, access, get-key-string, get-auth-string
      commands:
        cat: {is: fetches-files}
        describe: {check: gcloud-describe}
      reads: >-
        list, list-*, get, get-value, get-iam-policy, get-ancestors, get-ancestors-iam-policy, get-health,
        get-status, get-serial-port-output, get-server-config, get-named-ports, get-effective-firewalls, read, tail,
        log, show, ls, du, hash, describe-*, tail-serial-port-output, search-all-resources, search-all-iam-policies
  examples: gcloud --project a beta compute instances list; gcloud logging read 'severity>=ERROR' --limit 5
  counterexamples: |
    gcloud compute instances delete list
    gcloud run deploy list
    gcloud compute ssh describe
    gcloud pubsub subscriptions pull a --auto-ack
gsutil:
  is: network
  leading: -[mq] -u=
  commands:
    cat: {flags: any, is: fetches-files}
    ls|du|stat|hash|version, acl|iam|cors|lifecycle|versioning|label|logging|defacl|web|retention get: {flags: any}
    rsync: {needs: -n, flags: '-[rRdc] -x=', is: ordered}
  changes: cp, mv, rm, mb, rb
  examples: gsutil -m du -sh gs://a
  counterexamples: gsutil cp gs://a/b .
bq:
  is: network whole-words
  flags: -project_id= -dataset_id= -location= -format= -headless -quiet -q
  commands:
    ls|show|head|version: {flags: any, writes: -apilog=}
    query: {flags: -use_legacy_sql -nouse_legacy_sql -dry_run -max_rows= -n= -maximum_bytes_billed=, check: bigquery}
  examples: bq query --use_legacy_sql=false 'select 1'
  counterexamples: bq query --destination_table a.b 'select 1'
az:
  is: network helps
  aims: {subscription: --subscription, resource group: -g --resource-group}
  flags: any -[og]= -n= --output= --query= --subscription= --resource-group= --name= --ids= --only-show-errors
  reveals: --debug --show-secrets --show-values --include-user-data --resolve-keyvault
  runs: --open
  writes: --file= -f= --destination= --log-file= --result-file= --output-file=
  groups: '*'
  commands:
    credential|credentials|keys|appsettings|secret|connection-string|kv|variable|variable-group: {is: secret, reads: 'list, show'}
    build|run|helm: {effect: change}
    # Before another word, each of these could be a group.
    get|exists|version|tail|query|wait|get-boot-log|check-health: {matches: '(-.*)?'}
    logs: {effect: read, reads: show, matches: '(-.*)?'}
    message: {reads: peek, changes: get}  # getting a message hides it from the queue's readers
    rest: {needs: -u= --url= --uri=, values: {-m= --method=: (?i)get|head}, operands: 0}
    pipelines: {groups: agent pool build runs release variable variable-group, reads: 'list, show'}
  changes: >-
    create, delete, update, set, unset, add, remove, start, stop, restart, deallocate, scale, upgrade, up, deploy,
    import, invoke, upload, download, copy, login, logout, get-credentials, install-cli, ssh, find, interactive,
    purge, push, pack, configure, exec, connect, open, browse
  secrets: get-access-token, list-keys, list-*credential*, list-publishing-profiles, show-connection-string,
    list-connection-strings, generate-sas
  reads: list, list-*, show, show-*, get-instance-view, get-upgrades, get-versions, check-name, what-if
  examples: az network vnet subnet list -g a --vnet-name b
  counterexamples: |
    az vm delete -n list
    az config set list
    az storage message get -q a
    az rest --url https://example.com --meth post
    az acr build list
doctl hcloud scw linode-cli civo vultr-cli exo openstack oci:
  is: network helps
  flags: any -o= --output= --format= --context= --profile=
  writes: --file= --output-file=
  runs: --config= --config-file= --cli-rc-file=
  groups: >-
    account app apps balance block-storage bucket bv catalog ce certificate cluster clusters compartment compute context
    database databases datacenter db dns domain domains droplet endpoint firewall firewalls flavor floating-ip group iam
    image images instance invoice k8s keypair kubernetes lb linodes lke load-balancer location network node-pool object
    os port primary-ip project projects quota rdb record records region regions registry repository router security
    server server-type size snapshot ssh-key stack subnet user vcn volume volumes vpc vpcs zone
  reads: list, ls, list-*, get, describe, show, view, version, logs
  secrets: kubeconfig show, kubeconfig-view, connection, creds-view, docker-config, user-data get, spec get
  examples: doctl compute droplet list; hcloud server describe a
  counterexamples: doctl compute droplet delete list
heroku:
  aims: {app: -a --app}
  is: network
  flags: -[tx] -[anrdsp]= --app= --remote= --num= --tail --dyno= --source= --json --all --team= --shell
  commands:
    ? apps|ps|logs|releases|addons|domains|status|version|pipelines|regions|whoami|access|certs|buildpacks|stack|maintenance,
      pg:backups
    : operands: 0  # a further word would be read as a subcommand
    config: {is: secret, operands: 0}
  reads: apps:info, info, releases:info, releases:output, addons:info, pg:info, pg:ps, pg:locks, auth:whoami
  secrets: config:get, auth:token, pg:credentials:url
  examples: heroku logs -n 100 -a shop
  counterexamples: |
    heroku config:set A=1
    heroku ps restart
fly flyctl:
  aims: {app: -a --app}
  is: network helps
  flags: any -a= --app=
  reads: >-
    status, logs, auth whoami, scale show, config show|validate, image show, platform regions|vm-sizes|status,
    apps|machine|machines|volumes|ips|certs|secrets|regions|orgs|checks|services|postgres list, machine|machines status
  secrets: auth token
  commands:
    version: {operands: 0}
    releases: {flags: any, operand: '(?!rollback)[^\0]*'}
  examples: fly status -a shop
  counterexamples: fly version upgrade
vercel:
  is: network
  flags: --scope= -S= --prod --json -f --follow --logs --environment= --next= -m= --meta=
  reads: ls, list, inspect, logs, whoami, env|domains|dns|alias|certs|project|projects|teams ls|list
  examples: vercel ls
  counterexamples: vercel
netlify railway firebase wrangler supabase render eb copilot sam:
  is: network
  flags: --json --project= -P= --name= --env= --service= --app= --stack-name= --region= --profile= -n=
  reads: >-
    status, whoami, logs, health, events, sites:list, projects:list, apps:list, functions:list, functions:log,
    hosting:channel:list, deployments|versions|projects|functions|migration|secret|d1|services list, kv namespace list,
    r2 bucket list, app|env|svc ls|show|status
  examples: wrangler deployments list
  counterexamples: wrangler deploy
s3cmd s5cmd mcli:
  is: network
  flags: -[rHl] --recursive --human-readable-sizes --json
  reads: ls, la, du, info, stat
  commands:
    cat: {is: fetches-files}
  examples: s3cmd ls s3://a
  counterexamples: s3cmd del s3://a/b
vault bao:
  is: network whole-words
  flags: -format= -field= -mount= -namespace= -detailed -version=
  targets: -address=
  reads: status, version, list, kv list, kv metadata get, secrets|auth|audit|policy list, policy read,
    operator raft list-peers
  secrets: kv get, token lookup, print token
  commands:
    read: {is: secret, operand: '(secret|kv|sys/(health|leader|mounts|policies))\b[\w./-]*'}  # other paths make credentials
  examples: vault kv list secret/
  counterexamples: |
    vault kv put secret/a b=1
    vault read database/creds/app
consul nomad:
  is: network whole-words
  flags: -detailed -verbose -json -short -recurse -keys -tags -stderr -f -tail -n= -namespace= -datacenter= -service=
    -job -self
  reads: >-
    members, info, version, status, catalog services|nodes|datacenters, operator raft list-peers,
    server members, job status|history|allocs|deployments|validate|plan, node|alloc|deployment|eval|volume status, alloc logs,
    namespace|deployment list
  secrets: job inspect, var get, kv export
  commands:
    kv get: {is: fetches-files, reveals: -recurse}
  examples: nomad job status api
  counterexamples: consul kv put a b
op doppler pass:
  flags: --vault= --format= --project= --config= --plain
  is: network
  reads: whoami, vault|item list, projects list, ls
  secrets: read, item get, secrets get, show
  examples: op item list
  counterexamples: op item delete a
sops:
  is: network secret
  needs: -d --decrypt
  does: edits a file
  flags: --extract= --input-type= --output-type=
  examples: sops -d a.yaml
  counterexamples: sops -d -i a.yaml
restic borg:
  flags: -r= --repo= --json --no-lock --tag= --host= --latest= --last= --long
  reads: snapshots, ls, list, info, stats, find, diff, version
  examples: restic -r backups snapshots
  counterexamples: restic forget --prune
temporal:
  is: network helps cobra
  flags: -[nwrqo]= --namespace= --workflow-id= --run-id= --query= --output= --limit= --task-queue=
  targets: --address=
  reads: workflow list|describe|show|count, schedule list|describe, task-queue describe,
    operator namespace list|describe
  examples: temporal workflow list --limit 5
  counterexamples: temporal workflow terminate -w a
stripe:
  is: network
  flags: --limit= --live --customer= --status=
  reads: version, status, balance retrieve,
    charges|customers|events|invoices|payment_intents|prices|products|refunds|subscriptions list|retrieve
  examples: stripe customers list --limit 3
  counterexamples: stripe customers delete a
databricks sentry-cli pscale neonctl turso:
  is: network
  flags: -o= --output= --format= --org= --project=
  reads: version, info,
    branch|branches|clusters|database|databases|db|issues|jobs|projects|releases|workspace list|get|show
  examples: databricks jobs list
  counterexamples: databricks jobs run-now 1
