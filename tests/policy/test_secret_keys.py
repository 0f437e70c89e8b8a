"""A secret is known by its key in any usual syntax, and the code around it stays readable."""

import random
import string

import pytest

from copilot.policy.redact import Redactor

# `@@` stands for the value.
SYNTAXES = r"""
POSTGRES_PASSWORD: @@
    db_pass: @@
  password: @@  # the admin's
  smtpPassword: '@@'
  client-secret: "@@"
      - MYSQL_ROOT_PASSWORD=@@
      - "REDIS_PASSWORD=@@"
  - name: DB_PASSWORD⏎    value: @@
  password: |⏎    @@⏎  user: app
  password: ${DB_PASSWORD:-@@}
  password: ${DB_PASSWORD:@@}
{"user": "app", "password": "@@", "port": 1}
{"name": "API_TOKEN", "value": "@@"}
body: "{\"password\": \"@@\"}"
secret_key_base = "@@"
password = @@
aws_secret_access_key = @@
spring.datasource.password=@@
# mail.password=@@
//registry.example/:_authToken=@@
_auth=@@
<password>@@</password>
<db:Password encrypted="no"><![CDATA[@@]]></db:Password>
<add key="SmtpPassword" value="@@" />
<property name="hibernate.connection.password">@@</property>
<user name="admin" password="@@"/>
<key>ApiKey</key>⏎<string>@@</string>
Server=db;User Id=sa;Password=@@;Encrypt=no
STRIPE_KEY = '@@'
    api_key: str = "@@"
connect(host, password="@@")
config["DB_PASSWORD"] = "@@"
os.environ.get("DB_PASSWORD", "@@")
const token = process.env.API_TOKEN || '@@';
const API_KEY: &str = "@@";
dbPassword := "@@"
var jwtSecret = []byte("@@")
private static final String SECRET =⏎    "@@";
source.setPassword("@@");
'password' => '@@',
define('DB_PASSWORD', '@@');
#define MQTT_PASS "@@"
char pass[] = "@@";
if password == "@@":
CREATE USER app WITH PASSWORD '@@';
CREATE USER app IDENTIFIED BY '@@';
ENV DB_PASSWORD @@
requirepass @@
machine example.test login me password @@
DB_PASS=@@ ./migrate
PGPASSWORD='@@' psql
docker run -e DB_PASSWORD=@@ app
docker login -u me -p @@ registry.example
docker login \⏎  -u me \⏎  -p '@@'
echo @@ | docker login --password-stdin
helm install --set auth.password=@@ app
java -Ddb.password=@@ -jar app.jar
deploy --password @@ --fast
redis-cli -h cache -a @@ ping
requests.get(url, auth=("admin", "@@"))
API_KEY_STRIPE = "@@"
sshpass -p @@ ssh host
npm config set _authToken @@
""".strip().split("\n")
CODE = """
    password: str
    password: Optional[str] = None
    token: Token
  password: string;
  password: process.env.DB_PASSWORD
  password: newPassword,
        self.password = password
    token = tokens[0]
    secret = load(path)
    password = args.password
  password: this.form.value
PASSWORD_RESET_URL = "account-recovery"
let api_key = std::env::var("API_KEY")?;
	cfg.Password = pw
login(password=pw, token=current)
  POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
  token: ${{ secrets.GITHUB_TOKEN }}
  id-token: write
  POSTGRES_PASSWORD_FILE: /run/secrets/db
DB_PASSWORD=$(cat file) ./run
DB_PASSWORD= ./run
CACHE_KEY = "user-profiles"
API_KEY_HEADER = "X-Api-Key"
TOKEN_VARIABLE = "GITHUB_TOKEN"
rows.sort(key=lambda row: row.name)
{"key": "user_name", "max_tokens": 100000}
fields = ["password", "username"]
getpass("Enter your password: ")
url = "/login?password=" + encode(given)
"password": "Your password is too short"
<label for="password">Password</label>
sh: DB_PASSWORD: parameter not set
KeyError: 'API_TOKEN'
FATAL: password authentication failed for user "app"
    password: The password of the account.
--- PASS: TestLogin (0.01s)
docker run -p 8080:80 mysql
mkdir -p build/output
usage: deploy [--token TOKEN]
""".strip("\n").split("\n")
# What a diff, a search and a listing put before a line.
PREFIXES = ("", "+", "-", " ", "config/app.conf:12:", "    12\t")


def shown(syntax, value, prefix=""):
    return "".join(f"{prefix}{line}\n" for line in syntax.replace("@@", value).split("⏎"))


@pytest.mark.parametrize("syntax", SYNTAXES)
def test_only_the_value_is_hidden_however_the_line_is_shown(syntax):
    for value in ("supersecretpassword", "maple-otter-violet", "Tundra42!", "q7Zr2LmX9vKd4TbW"):
        for prefix in PREFIXES[: 4 if "\\⏎" in syntax else None]:
            assert Redactor().redact(shown(syntax, value, prefix)) == shown(syntax, "REDACTED_1_", prefix)


@pytest.mark.parametrize("line", CODE)
def test_code_and_messages_are_left_as_they_are(line):
    for prefix in PREFIXES:
        assert Redactor().redact(shown(line, "", prefix)) == shown(line, "", prefix)


@pytest.mark.parametrize("line", ['PASSWORD = "Tundra42\nx = 1', "The line `API_KEY = 'q7Zr2LmX…` fails"])
def test_a_value_with_no_closing_quote(line):
    assert Redactor().redact(line) == line.replace("Tundra42", "REDACTED_1_").replace("q7Zr2LmX…", "REDACTED_1_")


def test_a_value_from_a_command_line_is_hidden_where_the_program_repeats_it():
    hidden = Redactor().redact("$ DB_PASS=swordfish ./migrate\nerror: cannot log in with swordfish\n")

    assert hidden == "$ DB_PASS=REDACTED_1_ ./migrate\nerror: cannot log in with REDACTED_1_\n"


def test_a_default_password_does_not_hide_the_code_that_shares_its_word():
    hidden = Redactor().redact("image: wordpress\nMYSQL_PASSWORD: wordpress\n")

    assert hidden == "image: wordpress\nMYSQL_PASSWORD: REDACTED_1_\n"


@pytest.mark.parametrize("seed", range(5))
def test_an_edit_around_the_values_of_any_hunk_gives_them_back(seed):
    chance = random.Random(seed)
    for _ in range(40):
        values = ["".join(chance.choices(string.ascii_letters + string.digits, k=22)) + "7x" for _ in range(4)]
        lines = [shown(chance.choice(SYNTAXES), value) for value in values] + [f"{chance.choice(CODE)}\n"]
        chance.shuffle(lines)
        source = "".join(lines).replace("\n", chance.choice(["\n", "\r\n"]))
        redactor = Redactor()

        hunk = redactor.redact("".join(f"+{line}" for line in source.splitlines(keepends=True)))
        edited = "added\n" + "".join(line[1:] for line in hunk.splitlines(keepends=True))

        assert not [value for value in values if value in hunk], source
        assert redactor.redact(hunk) == hunk
        assert redactor.restore(edited, source=source) == f"added\n{source}"
        assert redactor.restore(edited, source="another file") == edited


@pytest.mark.parametrize("seed", range(5))
def test_any_jumble_comes_back_whole(seed):
    chance = random.Random(seed)
    pieces = [piece for line in SYNTAXES + CODE for piece in line.replace("@@", "Tundra42x").split()]
    for _ in range(100):
        text = "".join(piece + chance.choice(["", " ", "\n", "é"]) for piece in chance.choices(pieces, k=30))
        text = text[: chance.randint(0, len(text))]
        redactor = Redactor()

        assert redactor.restore(redactor.redact(text), source=text) == text
