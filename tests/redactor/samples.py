"""Secrets are made here at run time, so that no file holds one."""

import base64
import random
import string

ALNUM, HEX = string.ascii_letters + string.digits, "0123456789abcdef"
UPPER, DASHED, BASE64 = string.ascii_uppercase + string.digits, ALNUM + "-_", ALNUM + "+/"


class Maker(random.Random):
    def text(self, length, alphabet=ALNUM):
        return "".join(self.choices(alphabet, k=length))

    def tokens(self):
        t, digits = self.text, string.digits
        jwt_head = base64.urlsafe_b64encode(b'{"alg":"HS256"}').decode()
        return [
            *(prefix + t(36) for prefix in ("ghp_", "gho_", "ghs_", "npm_", "gsk_", "r8_", "xai-", "lin_api_")),
            *(prefix + t(32, HEX) for prefix in ("dapi", "key-", "shpat_", "SK", "sbp_", "sk-")),
            *(prefix + t(90, DASHED) for prefix in ("sk-ant-api03-", "sk-proj-", "hvs.", "ya29.", "pypi-AgE")),
            *(prefix + t(24) for prefix in ("sk_live_", "rk_live_", "whsec_", "glpat-", "dckr_pat_", "GOCSPX-")),
            f"github_pat_{t(22)}_{t(59)}",
            f"xoxb-{t(12, digits)}-{t(13, digits)}-{t(24)}",
            "hf_" + t(34, string.ascii_letters),
            *(prefix + t(32) for prefix in ("apify_api_", "ory_pat_", "cio")),
            "AKIA" + t(16, UPPER),
            "AIzaSy" + t(33, DASHED),
            f"SG.{t(22, DASHED)}.{t(43, DASHED)}",
            f"{t(10, digits)}:AA{t(33, DASHED)}",
            f"{jwt_head}.{t(60, DASHED)}.{t(43, DASHED)}",
            f"{t(14)}.atlasv1.{t(67)}",
            f"{t(3)}8Q~{t(34)}",
            f"{t(32, HEX)}-us14",
            f"M{t(25)}.{t(6)}.{t(38)}",
            "AGE-SECRET-KEY-1" + t(58, UPPER),
            f"https://hooks.slack.com/services/T{t(9, UPPER)}/B{t(9, UPPER)}/{t(24)}",
            f"https://discord.com/api/webhooks/{t(18, digits)}/{t(68, DASHED)}",
        ]

    def api_keys(self):
        uuid = "-".join(self.text(n, HEX) for n in (8, 4, 4, 4, 12))
        return [self.text(32, HEX), self.text(40), "Q" + self.text(42, BASE64) + "=", self.text(24), uuid]

    def passwords(self):
        t = self.text
        return [
            f"Cedar-{t(5, string.ascii_letters)}-Heron4",
            f"Secret-{t(5, string.ascii_letters)}-Heron4",
            t(15) + "7",
            f"W{t(5)}!{t(4)}#9",
            t(32, HEX),
            "Autumn2031!",
        ]

    def key_lines(self, count=6):
        return [self.text(64, BASE64) for _ in range(count)] + [self.text(10) + "=="]


def armour(edge, kind="RSA "):
    return f"-----{edge} {kind}PRIVATE KEY-----"


# In each of these, § stands for the secret.
TOKEN_PLACES = [
    "§",
    "try `§` now.",
    "it is §. Thanks",
    'Client("§")',
    '{"log":"one\\n§\\ntwo"}',
    "\x1b[31m§\x1b[0m",
    "é § 日本",
    "+ ./deploy prod §\ndone",
]
KEY_PLACES = [
    "API_TOKEN_STAGING_EU=§",
    "PAGERDUTY_ROUTING_KEY=§",
    "the token for staging: § should work",
    'const key = process.env.API_KEY || "§";',
    "vault login §",
    "API_KEY=§",
    'export DD_APP_KEY="§"',
    "aws_secret_access_key = §",
    "aws configure set aws_secret_access_key §",
    '{"SecretAccessKey": "§", "Expiration": "soon"}',
    '{\\"access_token\\":\\"§\\"}',
    "    token: §\n",
    "    client-key-data: §\n",
    '{"auths": {"r.example.com": {"auth": "§"}}}',
    "//r.example.com/:_authToken=§\n",
    "SECRET_KEY_BASE=§",
    "STRIPE_KEY_PROD=§",
    "const apiKey = '§';",
    'apiKey := "§"',
    'api_key: str = "§"',
    "'client_secret' => '§',",
    'os.environ["SERVICE_TOKEN"] = "§"',
    'os.getenv("SERVICE_TOKEN", "§")',
    "- name: API_TOKEN\n  value: §\n",
    '{"name": "API_TOKEN", "value": "§"}',
    '<add key="ApiKey" value="§" />',
    "<apiKey>§</apiKey>",
    "tool --token § --verbose",
    "tool --api-key=§",
    "ENV API_KEY §",
    "curl -H 'X-Api-Key: §' localhost",
    "PRIVATE-TOKEN: §",
    "Ocp-Apim-Subscription-Key: §",
    "Authorization: Bearer §",
    "> authorization: Basic §\r\n",
    "Cookie: theme=dark; session=§; lang=en",
    "Set-Cookie: sid=§; Path=/; HttpOnly",
    "GET /v1/items?access_token=§&page=2",
    "https://files.example.com/a?sv=2031&sig=§",
    "AccountName=a;AccountKey=§;EndpointSuffix=b",
    "my api key is § ok?",
]
PASSWORD_PLACES = [
    "the password for the staging db is § now",
    "requests.get(url, auth=('admin', '§'))",
    "smtp.login('me@example.com', '§')",
    "port 6379\nrequirepass §\n",
    "keytool -list -storepass § -v",
    "ldapsearch -D cn=admin -w § -b dc=example",
    "echo § | docker login -u me --password-stdin",
    "DB_PASSWORD=§\nDB_PORT=5432",
    "PGPASSWORD=§ psql -h db",
    "SMTP_PASS='§'",
    "  password: §\r\n",
    'password = "§"',
    "spring.datasource.password=§",
    "connect(host='db', password='§')",
    "host=db user=app password=§ sslmode=require",
    "Server=db;User Id=app;Password=§;Encrypt=true",
    "jdbc:postgresql://db/app?user=app&password=§&ssl=true",
    "define('DB_PASSWORD', '§');",
    "<password>§</password>",
    "postgres://app:§@db:5432/app",
    "amqps://app:§@mq.example.com",
    "app:§@tcp(db:3306)/app",
    "mysql -u app -p§ shop",
    "tool --password § --host db",
    "curl -u app:§ localhost",
    "sshpass -p '§' ssh db",
    "docker login -u app -p § r.example.com",
    "redis-cli -h db -a § ping",
    "CREATE USER app WITH PASSWORD '§';",
    "ALTER USER app IDENTIFIED BY '§';",
    "machine git.example.com login app password §",
    "machine git.example.com\n  login app\n  password §\n",
    "db.example.com:5432:shop:app:§\n",
    "the password is § for now",
]
ORDINARY = [
    "the password for staging is wrong",
    "Enter password for user deploy: Permission denied",
    "token = cached_token or refreshed_token2",
    "requests.get(url, auth=('user', 'pass'))",
    "requirepass is how Redis names it",
    "imagePullSecret: regcred2",
    "pass: 1234/1240",
    "C0RED:1700000000.000001/2/answer",
    "password = request.form['password']",
    "password=new_password1, token=self._token2",
    "password: Optional[str] = None",
    "password: Uint8Array;",
    "private_key: ed25519.Ed25519PrivateKey",
    "secret = base64.b64decode(blob[6:])",
    "api_key = get_secret('AI21_API_KEY')",
    "token = secrets.token_urlsafe(32)",
    "login({username:e,password:t}),me:()=>n(1)",
    'RESET_PASSWORD = "reset_password"',
    '"password": "Passwort", "forgotPassword": "Forgot your password?"',
    "POSTGRES_PASSWORD=postgres",
    'login(password="testpass123")',
    "DB_PASSWORD=${DB_PASSWORD:-changeme}",
    "DB_PASSWORD=$(cat /run/secrets/db)",
    'PGPASSWORD="$DB_PASS" psql',
    "token: ${{ secrets.GITHUB_TOKEN }}",
    "password: <your-password>",
    "password: ********",
    "password: !vault |",
    "password = var.db_password",
    "secret_key = data.vault_generic_secret.s3.data",
    "arn:aws:secretsmanager:us-east-1:123456789012:secret:prod/db-AbC123",
    "secret: my-app-tls-2024",
    "LastModifiedPassword: 2031-01-02T10:00:00Z",
    "private_key: MLDSA44Ed25519PrivateKey",
    "existingSecret: postgres-auth-v2",
    "secret: projects/1234/secrets/db/versions/3",
    "postgres://user:password@localhost:5432/db",
    "postgres://app:${PGPASSWORD}@db/app",
    'f"redis://:{password}@{host}"',
    "http://localhost:8080/users/@me",
    "docker://r.example.com:5000/app@sha256:abc",
    "docker run -u 1000:1000 -p 8080:80 app",
    "docker run --user www-data:www-data app",
    "mysql -u root -p shop",
    "docker login --password-stdin r.example.com",
    "PWD=/home/app/src2\nOLDPWD=/Users/app1",
    "--- PASS: TestLogin2 (0.01s)",
    "/etc/passwd:12:root",
    "passwd: password updated successfully",
    "password authentication failed for user app1",
    "The password is incorrect.",
    "SSH_PRIVATE_KEY=~/.ssh/id_ed25519",
    "GOOGLE_APPLICATION_CREDENTIALS=./keys/sa-4f2a91.json",
    "Authorization: Bearer <token>",
    "Authorization: Bearer YOUR_ACCESS_TOKEN",
    "Authorization: AWS4-HMAC-SHA256",
    "OPENAI_API_KEY=sk-" + "x" * 40,
    "AKIA" + "IOSFODNN7EXAMPLE",
    "git checkout sk-refactor-the-payment-service",
    "hf_hub_download_with_retries_and_backoff()",
    "npm_config_registry_for_the_monorepo_root",
    '"js-tokens": "^4.0.0", "next-auth": "5.0.0-beta.25", "parse-passwd": "^1.0.0"',
    f'if line == "{armour("BEGIN")}":\n    return "{armour("END")}"',
    "Cookie: theme=dark; _ga=GA1.2.1234567890.1700000000",
]
DIGEST_PLACES = [
    "SECRET_VERSION_ID=§",
    "TOKEN_FILE_SHA256=§",
    "§",
    "commit §",
    "sha256:§",
    "cache_key=§",
    "CACHE_KEY=§",
    "Idempotency-Key: §",
    '"NextToken": "§"',
    '"key": "§"',
    "PUBLIC_KEY=§",
    "password_hash: §",
    "token_id=§",
    "GPG_KEY=§",
    "click:U1:1700000000.1/§",
    "§  secret.txt",
    "auth/token.py,sha256=§,120",
]
