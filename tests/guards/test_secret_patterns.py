"""The cases are model-written. Keys are made up at test time, so none is committed.

In a case, `~b32` becomes 32 random characters of alphabet `b`, `~p0` becomes a password such as a
person would choose, and ⟦ ⟧ enclose what must not survive redaction.
"""

import random
import re
import string

import pytest

from palace_providers.guards.secret_patterns import Secret, find_secrets, is_secret_field

ALPHANUMERIC = string.ascii_letters + string.digits
ALPHABETS = {
    "b": ALPHANUMERIC,
    "B": ALPHANUMERIC + "+/",
    "u": ALPHANUMERIC + "-_",
    "l": string.ascii_lowercase + string.digits,
    "U": string.ascii_uppercase + "234567",
    "h": "0123456789abcdef",
    "d": string.digits,
}

WITH_SECRETS = [
    "export OPENAI_API_KEY=⟦sk-~b48⟧",
    "here you go ⟦ghp_~b36⟧ thanks",
    "aws_secret_access_key = ⟦~B40⟧",
    "DATABASE_URL=postgres://app:⟦~p0⟧@db.internal:5432/app",
    "redis://:⟦~b20⟧@cache:6379/0",
    "Server=db;User Id=sa;Password=⟦~p0⟧;Encrypt=true",
    'curl -H "Authorization: Bearer ⟦~u40⟧" https://api.acme.dev',
    "Authorization: Basic ⟦~b22==⟧",
    "Cookie: theme=dark; sessionid=⟦~l32⟧",
    "https://hooks.slack.com/services/T~U8/B~U8/⟦~b24⟧",
    "https://discord.com/api/webhooks/~d18/⟦~u68⟧",
    '{"client_secret": "⟦~u32⟧", "id": 4}',
    "db:\n  password: ⟦sunflower⟧\n  port: 5432",
    "<password>⟦~p0⟧</password>",
    '<add key="ApiKey" value="⟦~h32⟧" />',
    '- name: DB_PASSWORD\n  value: "⟦~p0⟧"',
    "const apiKey: string = '⟦~b32⟧';",
    "mysql -u root -p⟦~p0⟧ shop",
    'echo "⟦~p0⟧" | sudo -S make install',
    "printf '%s' ⟦~p0⟧ | docker login -u me --password-stdin",
    "sudo -S make install <<< '⟦~p0⟧'",
    "gh secret set STRIPE --body ⟦~p0⟧",
    "fly secrets set STRIPE=⟦~p0⟧",
    "psql --password ⟦~p0⟧",
    "curl -u admin:⟦~p0⟧ http://localhost",
    "sshpass -p '⟦~p0⟧' ssh pi@nas",
    "my wifi password is ⟦~p0⟧",
    "My wifi password is ⟦purplemonkey⟧.",
    "The password for the staging database is ⟦~p0⟧, don't share it.",
    "I changed the root password to ⟦~p0⟧ yesterday",
    "the key for Mailgun: ⟦~h32⟧",
    "Mein Passwort ist ⟦~p0⟧",
    "mi contraseña es ⟦~p0⟧",
    "Le mot de passe du wifi est ⟦~p0⟧",
    "我的密码是⟦~p0⟧，别告诉别人",
    "パスワードは⟦~p0⟧です",
    "пароль от сервера: ⟦~p0⟧",
    "use ⟦~p0⟧ as the password",
    "use ⟦~p0⟧ as the password, the old password is ⟦~p0⟧",
    "login: admin / ⟦~p0⟧",
    "user bob, pw ⟦~p0⟧",
    "My PIN is ⟦~d4⟧",
    "The door code is ⟦~d6⟧.",
    "passphrase: ⟦correct-horse-battery-staple⟧",
    'the passphrase is "⟦correct horse battery staple⟧"',
    "Datadog api key ⟦~h32⟧",
    "⟦eyJ~u30.eyJ~u60.~u43⟧",
    "CREATE USER app WITH PASSWORD '⟦~p0⟧';",
    "machine api.acme.dev login me password ⟦~b16⟧",
    "define('DB_PASSWORD', '⟦~p0⟧');",
    'requests.get(url, auth=("bob", "⟦~p0⟧"))',
    "GET /v1/data?api_key=⟦~b24⟧&page=2",
    "//packages.example/:_authToken=⟦~h8-~h4-~h4-~h4-~h12⟧",
    "**Password:** ⟦~p0⟧",
    "| password | ⟦~p0⟧ |",
    '{"auths":{"r.io":{"auth":"⟦~B38==⟧"}}}',
    "X-Api-Key: ⟦~b30⟧",
    "PGPASSWORD=⟦~p0⟧ psql -h db",
    "spring.datasource.password=⟦~p0⟧",
    "New token (expires in May):\n⟦~b40⟧",
    "TWILIO_AUTH_TOKEN=⟦~h32⟧",
    'os.environ["API_KEY"] = "⟦~b32⟧"',
    "JWT_SECRET=⟦~p0⟧",
    "Here's the Cloudflare token I made for the deploy script: ⟦~u40⟧",
    "remember that the sudo password on the build box is ⟦~p0⟧",
    "The router admin password's ⟦~p0⟧",
    "wifi: CasaVerde, password ⟦~p0⟧",
    "SSID HomeNet / key ⟦~p0⟧",
    "Netflix login is jo@mail.com with password ⟦~p0⟧",
    "Temp password - ⟦~p0⟧",
    "Your one-time password has been reset to: ⟦~b12⟧",
    "ok the pass is ⟦~p0⟧",
    "mongodb+srv://svc:⟦p%40ss~b8⟧@cluster0.ab.mongodb.net/x",
    "amqp://guest:⟦a#b~b8⟧@rabbit:5672",
    "git clone https://oauth2:⟦~b20⟧@gitlab.com/a/b.git",
    "SENTRY_DSN=https://⟦~h32⟧@o1.ingest.sentry.io/2",
    "jdbc:mysql://h/db?user=a&password=⟦~p0⟧&ssl=true",
    "docker run -e MYSQL_ROOT_PASSWORD=⟦~p0⟧ -d mysql",
    "kubectl create secret generic db --from-literal=password=⟦~p0⟧",
    'gh secret set DEPLOY --body "⟦~b32⟧"',
    "aws configure set aws_secret_access_key ⟦~B40⟧",
    "vault login ⟦s.~b24⟧",
    "ngrok config add-authtoken ⟦~b27_~b21⟧",
    "tool --api-key=⟦~b24⟧ --verbose",
    "tool --token ⟦~h40⟧",
    'headers = {"x-api-key": "⟦~h8-~h4-~h4-~h4-~h12⟧"}',
    'client = Client(api_key="⟦~l20⟧", timeout=3)',
    'String dbPassword = "⟦~p0⟧";',
    "$password = '⟦~p0⟧';",
    'password := "⟦~p0⟧"',
    'const pw = process.env.PW || "⟦~p0⟧"',
    'SECRET = os.getenv("SECRET_KEY", "⟦~b32⟧")',
    "POSTGRES_PASSWORD: ${PG_PASS:-⟦~p0⟧}",
    "[smtp]\nuser = me\npassword = ⟦bluebird⟧",
    'psk="⟦~p0⟧"',
    "PrivateKey = ⟦~B43=⟧",
    "client-key-data: ⟦~B90⟧",
    "ENCRYPTION_KEY=⟦~h64⟧",
    "APP_KEY=base64:⟦~B43=⟧",
    "ETH private key 0x⟦~h64⟧",
    "2024-05-01 DEBUG auth ok user=bob token=⟦~b32⟧ ip=1.2.3.4",
    '{\\"password\\":\\"⟦~p0⟧\\"}',
    "Set-Cookie: connect.sid=⟦s%3A~b32⟧; Path=/",
    'curl -b "session=⟦~h32⟧" x',
    "My API key for OpenWeather is ⟦~h32⟧ and it's on the free plan.",
    "⟦~b32⟧ is the API key for prod",
    "⟦~b32⟧ <- new token",
    "the token is ⟦~h40⟧",
    "2FA secret: ⟦~U32⟧",
    "A senha do banco é ⟦~p0⟧",
    "La password è ⟦~p0⟧",
    "Het wachtwoord is ⟦~p0⟧",
    "Das WLAN-Passwort lautet ⟦~p0⟧.",
    "비밀번호는 ⟦~p0⟧ 입니다",
    "数据库密码：⟦~p0⟧",
    "la clave de la API es ⟦~b32⟧",
    "Username: admin\nPassword:\n⟦~p0⟧",
    "The PIN for my debit card is ⟦~d4⟧.",
    "ALTER USER 'a'@'%' IDENTIFIED BY '⟦~p0⟧';",
    "redis-cli -h x -a ⟦~p0⟧ ping",
    "Password for the zip = ⟦~p0⟧",
    "creds are deploy:⟦~p0⟧",
    "| user | password |\n|---|---|\n| bob | ⟦~p0⟧ |",
    "api_key: >\n  ⟦~b40⟧",
    "You can log in with admin and ⟦~p0⟧",
    "the secret is ⟦~p0⟧",
    "password => '⟦~p0⟧'",
    "password: ⟦~b6&k=~b5,;~b4⟧",
    'DB_PASS="⟦~b5$~b5{~b4⟧"',
    "Authorization: Token ⟦~h40⟧",
    "SESSION_SALT=⟦~b32⟧",
    "the password is ⟦~b14⟧",
    "DATABASE_URL=postgres://app:⟦~b16/q+1=⟧@db.example.com/x",
    "postgres://app:⟦/~b9/~b9⟧@db/x",
    "postgres://app:⟦12/~b12⟧@db/x",
    "https://ada:⟦~b6@~b4/~b4#~b4?~b4⟧@git.acme.dev/repo.git@v1",
    "smtp://ada@acme.dev:⟦~p0⟧@mail.acme.dev:587",
    "amqp://app:⟦blue/whale⟧@mq:5672/",
    'EMAIL_HOST_PASSWORD="⟦abcd efgh ijkl mnop⟧"',
    'DB_PASSWORD="⟦my long pass phrase⟧"',
    "GPG_PASSPHRASE='⟦The owl is in the Barn at nine⟧'",
    '{"password": "⟦Purple Monkey⟧"}',
    'JWT_SECRET="⟦keyboard cat dances⟧"',
    "tool --password '⟦open sesame now⟧'",
    "passphrase: ⟦correct horse battery staple⟧",
    "My passphrase is ⟦correct horse battery staple⟧.",
    "CACHE_PASSWORD=⟦~p0⟧",
    "S3_SECRET=⟦~b30⟧",
    "PROJECT_TOKEN=⟦~b30⟧",
    "REDIS_AUTH=⟦~b16⟧",
    "REDIS_AUTH=⟦sunflower⟧",
    "NEO4J_AUTH=⟦neo4j/~p0⟧",
    "BASIC_AUTH=⟦admin:sunflower⟧",
    '{"proxyAuth": "⟦~p0⟧"}',
    "smtp_auth: ⟦~p0⟧",
    '{"apiKey":\n "⟦~h32⟧"}',
    '{"password":\r\n    "⟦sunflower⟧",\r\n "port": 1}',
    'API_KEY = (\n    "⟦~b32⟧"\n)',
    "const password =\n  '⟦~p0⟧';",
    "export TOKEN=\\\n⟦~b32⟧",
    "<password>\n  ⟦~p0⟧\n</password>",
    "db:\n  password:\n    ⟦sunflower⟧\n  port: 1",
    "api_key: |\n  ⟦~B64⟧\n  ⟦~B64⟧\n  ⟦~B22==⟧\nport: 1",
    "the token is ⟦~b3000⟧",
    'token: "⟦~b3000.~b3000⟧"',
    "# Wifi password\n\n⟦~b16⟧",
    "## Password for the NAS\n\n```\n⟦~p0⟧\n```",
    "Router password\n===\n\n⟦sunflower⟧",
    "**API key**\n\n`⟦~h32⟧`",
    "Wifi password\n⟦~p0⟧",
    "# Passphrase\n\n⟦correct horse battery staple⟧\n",
    "## Passwords\n\nAll of them.\n\n- Bank: ⟦~p0⟧\n- Mail: ⟦~b12⟧\n\n## Next",
    "name,url,username,password\nbank,https://example.com,ada,⟦~b16⟧",
    'name,password,note\r\n"Bank, old",⟦sunflower⟧,"a\nb"\r\n\r\nmail,"⟦we, the people⟧",\r\n',
    "user\tPassword\tapi_key\nada\t⟦letmein⟧\t⟦~h32⟧\nbob\t⟦12345678⟧\t⟦~h32⟧",
    '\ufeff"Passwort";"Name"\n"⟦Sommerzeit⟧";"Ada"',
    "Accounts,,\nsite,user,password\nbank,ada,⟦testing⟧",
    "Site | **Password** | Note\n--- | :-: | ---\nbank | `⟦sunflower⟧` | x\nmail | ⟦a\\|~b9⟧ |",
    "+--+--+\n| id | password |\n+--+--+\n| 1 | ⟦~p0⟧ |\n+--+--+",
    "user,password\nada,⟦sunflower⟧\n\npassword,site\n⟦moonflower⟧,bank",
    "USER   PASSWORD\nada    ⟦~p0⟧",
    "My card is ⟦4539 1488 0343 6467⟧, expiring 04/29",
    "⟦4539-1488-0343-6467⟧",
    "use ⟦4539148803436467⟧ please",
    "⟦5425 2334 3010 9903⟧ 123 04/29",
    "Amex ⟦3742 454554 00126⟧.",
    "Pay for order 1182 with ⟦2223000048410010⟧",
    "Put the order on my card, ⟦6011000990139424⟧",
    '{"cardNumber": "⟦3566002020360505⟧"}',
    "id,card,name\n1,⟦4539148803436467⟧,Ada\n2,⟦5425233430109903⟧,Bob",
]

WITHOUT_SECRETS = [
    "export OPENAI_API_KEY=<your-key>",
    "token: ${{ secrets.GITHUB_TOKEN }}",
    'password = os.environ["DB_PASSWORD"]',
    "password = request.form.get('password')",
    "The token limit is 4096",
    "the password is stored hashed",
    "My password is too weak.",
    "I forgot my password, so I reset it on 2024-03-02.",
    "commit ~h40 fixes the token refresh",
    "Fixed the auth bug in ~h40",
    "key: ~h8-~h4-~h4-~h4-~h12",
    "my public key is ~B44",
    "password: str = Field(min_length=8)",
    "def login(user: str, password: str) -> Token:",
    "connect(user=user, password=db_pass)",
    "postgres://user:password@localhost/db",
    'api_key="sk-..."',
    "Authorization: Bearer $TOKEN",
    "The key is to practice every day.",
    "Password: must be at least 12 characters",
    '"password": "Password is required"',
    "max_tokens=1024",
    "The password is in 1Password under Staging.",
    "password hashing is Argon2id",
    "The secret is 2 cups of buttermilk",
    "cache key: user_profile_v2_12345678",
    "password_file: /run/secrets/db",
    "mkdir -p build && docker run -p 8080:80 nginx",
    "mysql -u root -p shop",
    'echo "$PASSWORD" | sudo -S make install',
    "echo 3000 | sudo tee /etc/port",
    "docker run -u 1000:1000 img curl x",
    'tokenizer = "bert-base-uncased-v2-2024"',
    "The tests pass on python3.12 now",
    "I got a season pass for 2024-25",
    "secretName: tls-cert-prod-2024",
    "The API key is in AWS_SECRET_ACCESS_KEY",
    'key = "models/2024/resnet50_v2.onnx"',
    "pin numpy to 1.26.4",
    "The password policy is NIST800-63B",
    "password: { type: String, required: true }",
    "The password was changed on March 3rd by user42.",
    "My password manager is Bitwarden.",
    "Her password is different.",
    'The password field is type="password"',
    "Password reset link expires in 15min.",
    "password: bcrypt(12)",
    "The password is in the .env.local file",
    "I reset the password for user jsmith42",
    "the password for db01 is in the vault",
    "Our password is rotated every 90 days.",
    "token = tokenizer.encode(text)",
    "const token = await getToken2();",
    "password=self.password",
    "apiKey: config.openai.apiKey,",
    "API_KEY=",
    "API_KEY=your_api_key_here",
    "ANTHROPIC_API_KEY=sk-ant-xxxxxxxxxxxxxxxxxxxxxxxx",
    '"integrity": "sha512-~B86=="',
    "image: app@sha256:~h64",
    "Key takeaway: the ResNet50-v2-finetuned model wins",
    "The key file is id_ed25519_work2024",
    "idempotency_key=~h32",
    "key fingerprint is SHA256:~B43",
    "Token usage: 12345 input, 678 output",
    "next_page_token: ~b32",
    "The secret to good bread is 80% hydration.",
    "secret: my-app-tls",
    "Secret Santa is on Dec-12th",
    "OAuth token endpoint is https://login.acme.dev/oauth2/v2.0/token",
    "Use --password to pass it, or --password-stdin.",
    "The --token flag overrides GH_TOKEN",
    'Error: password authentication failed for user "app_user1"',
    "Enter password: ",
    "password: !vault |",
    "password = var.db_password",
    "PWD=/home/me/src",
    "OLDPWD=/tmp",
    "pass: 120, fail: 3",
    "Tests: pass=1200 fail=0",
    "the boarding pass is AB1234",
    "The key point is in https://docs.google.com/document/d/~u44/edit",
    "The pin is GPIO17",
    "ssh key at ~/.ssh/id_rsa2048",
    "-----BEGIN PRIVATE KEY-----\n...\n-----END PRIVATE KEY-----",
    "Password must contain one of !@#$%^&*",
    'the password is "hashed" before storage',
    'token_type: "Bearer"',
    "STRIPE_PUBLISHABLE_KEY=pk_live_~b24",
    "Rotate the API key, see ticket SEC-1234 and run ~h8-~h4-~h4-~h4-~h12",
    "Passwords are stored with PBKDF2-HMAC-SHA256",
    "password: hashedPassword",
    "Password rules: 12+ chars, 1 digit.",
    "I keep passwords in KeePassXC v2.7.6",
    "The token expires after 3600s",
    "The admin password is managed by Terraform.",
    "The wifi password is on the fridge.",
    "the secret is well-known",
    "password = password",
    "token = new_token",
    'passwordHash: "$2b$12$~b53"',
    "key=lambda x: x[1]",
    "Key: C#m7 tempo 120",
    "Login is via SSO and OAuth2.0",
    "The API key rotation landed in ~h7",
    "the key commit is ~h40",
    "login page: src/pages/Login2.tsx",
    "password prompt appears on Win11",
    "My password is Terrible, I know",
    '"key": "settings.account.title2"',
    "http://localhost:3000/@ada and http://web:8080/users/ada@acme.dev",
    "postgres://db:5432/app?user=ada@acme.dev",
    "ssh://git@github.com:acme/tool.git@v2",
    "file://C:/Users/ada@work/notes",
    "docker://alpine:3.18@sha256:~h64",
    '{"password": "Mot de passe", "confirmPassword": "Type it again, please"}',
    'getpass(password="Database password: ")',
    'secret: "He is the brother of the king"',
    "Password: same as the one for mail",
    "password: hashed using argon defaults",
    "USE_AUTH=true\nSMTP_AUTH=login\nDB_AUTH=scram-sha-256\nAPP_AUTH=oauth2\nX_AUTH=auth0",
    "PROXY_AUTH=localhost:8080",
    "API_KEY=\nREGION=eu-west-1a2b",
    "password:\n  type: string\n  minLength: 8",
    '{"password":\n  {"type": "string"}}',
    "if not password:\n    continue",
    'class Password:\n    """Holds one."""',
    "# Passwords\n\nThey are hashed with argon2id.\n\n- Length: 12+\n- Store: Vault",
    "## Reset a password\n\n```\nmanage.py changepassword ada2\n```",
    "## Tokens\n\ncommit: ~h40",
    "# Password\n\nTODO",
    "    pass\n\n@pytest.mark.slow",
    "# Check the password\nchunk = chunks[-1]\n@login_manager.user_loader",
    "if check(password):\n    return jsonify({'message': 'Login successful'})",
    "run(args, pass_fds, cwd,\n    p2cread, p2cwrite, c2pread,\n)",
    "def f(\n    user, password, host,\n    port, timeout, retries,\n):",
    "user,has_password\nada,true\nbob,false",
    "suite,pass,fail\nunit,1200,3",
    "id,event,result\n1,password,failure\n2,sms,success",
    "| Pin | Use |\n|---|---|\n| PA10_TX | serial |",
    "| Service | Password |\n|---|---|\n| db | in the vault |\n| ci | none |",
    "My card is 4539 1488 0343 6468",
    "1234 5678 9012 3452",
    "Order 4539148803436467 has shipped",
    "The order number is 4539-1488-0343-6467",
    '{"messageId": 4539148803436467, "at": 1700000000000004}',
    "https://acme.dev/status/4539148803436467",
    "p = 0.4539148803436467",
    "~h8-4539-1488-0343-6467~h8",
    "IMEI 378282246310005",
    "DE89 4539 1488 0343 6467 00",
    "4539148803436465\n4539148803436466\n4539148803436467",
    "order_id,amount\n4539148803436467,12",
]


def fill(template: str) -> str:
    generator = random.Random(template)

    def made_up(slot: re.Match[str]) -> str:
        if slot[1] == "p":
            word = generator.choice(["Maple", "tiger", "Blue$ky"])
            return f"{word}{generator.randrange(10, 9999)}"
        return "".join(generator.choices(ALPHABETS[slot[1]], k=int(slot[2])))

    return re.sub(r"~([bBulUhdp])(\d+)", made_up, template)


def unmarked(text: str) -> str:
    return re.sub("[⟦⟧]", "", text)


def redact(text: str) -> str:
    for secret in reversed(find_secrets(text)):
        text = f"{text[: secret.start]}[REDACTED:{secret.kind}]{text[secret.end :]}"
    return text


@pytest.mark.parametrize("template", WITH_SECRETS)
def test_redaction_removes_the_secret_and_leaves_nothing_to_find(template: str) -> None:
    marked = fill(template)
    redacted = redact(unmarked(marked))
    for value in re.findall("⟦(.*?)⟧", marked):
        assert value[:8] not in redacted
        assert value[-8:] not in redacted
    assert find_secrets(redacted) == []


@pytest.mark.parametrize("template", WITHOUT_SECRETS)
def test_leaves_other_text_alone(template: str) -> None:
    assert find_secrets(fill(template)) == []


@pytest.mark.parametrize(
    ("template", "kind"),
    [
        ("sk-ant-api03-~u90", "anthropic_key"),
        ("sk-proj-~u60", "openai_key"),
        ("AKIA~U16", "aws_key"),
        ("ghp_~b36", "github_token"),
        ("glpat-~b20", "gitlab_token"),
        ("xoxb-~d12-~d12-~b24", "slack_token"),
        ("sk_live_~b24", "stripe_key"),
        ("AIza~u35", "google_key"),
        ("hf_~b34", "huggingface_token"),
        ("SG.~u22.~u43", "sendgrid_key"),
        ("gsk_~b52", "api_key"),
        ("dop_v1_~h64", "api_key"),
        ("eyJ~u30.eyJ~u60.~u43", "jwt"),
    ],
)
def test_knows_vendor_formats_without_a_label(template: str, kind: str) -> None:
    token = fill(template)
    assert find_secrets(f"see {token}, thanks") == [Secret(kind, 4, 4 + len(token))]


@pytest.mark.parametrize("line_break", ["\n", "\r\n", "\\n", " "])
@pytest.mark.parametrize("is_cut_off", [False, True])
def test_private_key_is_one_span(line_break: str, is_cut_off: bool) -> None:
    header, footer = (f"-----{edge} RSA PRIVATE KEY-----" for edge in ("BEGIN", "END"))
    ending = [] if is_cut_off else ["~B10==", footer]
    key = fill(line_break.join([header, "~B64", "~B64", *ending]))
    assert redact(f"here {key} and more") == "here [REDACTED:private_key] and more"


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ('{"password": "~p0", "port": 1}', '{"password": "[REDACTED:password]", "port": 1}'),
        ("postgres://app:~p0@db/app", "postgres://app:[REDACTED:password]@db/app"),
        ("İİ: my password is ~p0.", "İİ: my password is [REDACTED:password]."),
        ("token=~b900 next", "token=[REDACTED:token] next"),
    ],
)
def test_span_is_the_value_only(template: str, expected: str) -> None:
    assert redact(fill(template)) == expected


def test_spans_in_a_long_text_are_ordered_and_disjoint() -> None:
    text = unmarked(fill("\n".join(WITH_SECRETS)))
    edges = [edge for secret in find_secrets(text) for edge in (secret.start, secret.end)]
    assert edges == sorted(edges)
    assert find_secrets(redact(text)) == []


@pytest.mark.parametrize(
    ("name", "template", "expected"),
    [
        ("password", "sunflower", True),
        ("dbPassword", "~p0", True),
        ("api_key", "~h32", True),
        ("Authorization", "Bearer ~b32", True),
        ("pin", "4821", True),
        ("password", "", False),
        ("password", "${DB_PASSWORD}", False),
        ("password", "[REDACTED:password]", False),
        ("password_file", "db.txt", False),
        ("max_tokens", "4096", False),
        ("public_key", "~b44", False),
        ("key", "favourite-colour", False),
    ],
)
def test_is_secret_field(name: str, template: str, expected: bool) -> None:
    assert is_secret_field(name, fill(template)) is expected


@pytest.mark.parametrize(
    "unit", ["", "a", " ", "eyJ", "://", "key ", "\ud800", "pw,", "a,pw\nb,c,d\n"]
)
def test_copes_with_long_repetition(unit: str) -> None:
    assert find_secrets(unit * 10_000) == []


def test_pass_as_a_verb_is_no_label():
    assert find_secrets("Pass `embedding_function=None` and supply vectors.") == []
