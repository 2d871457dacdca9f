"""Database clients: finds the statements that each is given, and its own commands among them."""

import re
from collections.abc import Iterable

from shmobster.shell.classification import Word
from shmobster.shell.rules.use import NotProvenError, RuleState, Started, literal, shown

_PSQL_COMMAND = re.compile(
    r"\\(?:d[A-Za-z]{0,4}\+?|dconfig\+?|l(?:ist)?\+?|z|s[fv]\+?|conninfo|x|a|t|timing|pset|echo|q|encoding|h|\?)"
    r"""(?:[ \t]+[\w.*?"$ \t-]*)?;?|\\set ON_ERROR_STOP \w+"""
)
# A read runs in one read-only transaction, so nothing may follow what ends that.
_GOES_ON_AFTERWARDS = re.compile(r"\b(?:commit|rollback)\s*(?:;[\s;]*[^\s;]|--|/\*)|\\c(?:onnect)?\s", re.IGNORECASE)
_SQLITE_COMMAND = re.compile(
    r"\.(?:tables?|schema|fullschema|indexes|indices|databases|dbinfo|sha3sum|dump|headers?|mode|width|separator"
    r"|nullvalue|timer|show|stats|eqp|explain|echo|bail|print|changes|timeout|help|version|quit|exit)(?:[ \t][^\n]*)?"
)
_MONGO_TOKEN = re.compile(
    r"""\s+|"[^"\\\n]*"|'[^'\\\n]*'|(?<=:)\s*/[\w ^$.*@-]+/i?|[$\w]+(?=\s*:)|-?\d[\d.]*|[][{}(),:;]"""
    r"|(?:true|false|null|ObjectId|ISODate|NumberLong|new Date|printjson|print|JSON\.stringify)\b"
    r"|(?:db(?:\.(?:getSiblingDB|getCollection)\((?:'[\w.-]+'|\"[\w.-]+\")\))*(?:\.\w+(?=\.))?|rs|sh|(?<=\)))"
    r"\.(?:find|findOne|count|countDocuments|estimatedDocumentCount|distinct|aggregate|explain|stats|getIndexes|sort"
    r"|limit|skip|pretty|toArray|hint|projection|getCollectionNames|getCollectionInfos|getName|version|serverStatus"
    r"|hostInfo|currentOp|status|conf|hello|isMaster|dataSize|totalSize|totalIndexSize|storageSize|getProfilingStatus"
    r"|printReplicationInfo|printSecondaryReplicationInfo)(?=\()"
    r"|db\.(?:run|admin)Command\((?:\{ ?(?:ping|serverStatus|listDatabases|dbStats) ?: ?1 ?\}|'ping'|\"ping\")\)"
)


def _check_sql(text: str, dialect: str) -> None:
    from shmobster.shell.rules.checks import sql  # sqlglot takes longer to import than all the rest

    sql.check(text, dialect)


def _texts(use: RuleState, words: Iterable[Word]) -> list[str]:
    return [literal(word, "a statement") for word in words] or [use.input_text("statements")]


def _check_script(text: str, dialect: str, own_command: re.Pattern[str], marker: str) -> None:
    """Checks SQL that has the client's own commands on lines between its statements."""
    statements: list[str] = []
    for line in [*text.split("\n"), None]:
        if line is not None and not line.lstrip().startswith(marker):
            statements.append(line)
            continue
        sql = "\n".join(statements).strip()
        is_finished = not sql or (sql.endswith(";") and "--" not in sql.rpartition("\n")[2])
        if line is not None and not (own_command.fullmatch(line.strip()) and is_finished):
            raise NotProvenError(f"is given {shown(line)}, which is not known to only read")
        if sql:
            _check_sql(sql, dialect)
        statements = []


def psql(use: RuleState) -> None:
    """Checks psql's statements and backslash commands."""
    commands = use.arguments.values("-c", "--command")
    if use.arguments.has("-l", "--list") and not commands:
        return
    texts = _texts(use, commands)
    if found := _GOES_ON_AFTERWARDS.search(";".join(texts)):
        raise NotProvenError(f"leaves its read-only transaction at {shown(found[0])}. Use one psql for each")
    for text in texts:
        text = re.sub(r"\A\\(?=copy .*\Z)", "", text)  # alone on its line, `\copy` reads as COPY does
        _check_script(text, "postgres", _PSQL_COMMAND, "\\")


def sqlite(use: RuleState) -> None:
    """Checks the statements and dot commands of sqlite3 and duckdb."""
    database, *statements = use.arguments.operands or [Word("")]
    if not database.is_one_word:
        raise NotProvenError(f"is given {shown(database.text)}, which could hold statements")
    first = [literal(word, "a statement") for word in use.arguments.values("-cmd")]
    for text in first + _texts(use, statements + use.arguments.values("-c", "-s")):
        _check_script(text, "duckdb" if use.program == "duckdb" else "sqlite", _SQLITE_COMMAND, ".")


def mysql(use: RuleState) -> None:
    """Checks the statements that mysql is given."""
    texts = _texts(use, use.arguments.values("-e", "--execute"))
    _check_sql(re.sub(r"\\[Gg](?=\s|;|$)", ";", " ".join(texts)), "mysql")


def clickhouse(use: RuleState) -> None:
    """Checks the statements that clickhouse-client is given."""
    for text in _texts(use, use.arguments.values("-q", "--query")):
        _check_sql(text, "clickhouse")


def generic_sql(use: RuleState) -> None:
    """Checks the statements of a client with no dialect of its own."""
    for text in _texts(use, use.arguments.values("-e", "--execute")):
        _check_sql(text, "trino")


def bigquery(use: RuleState) -> None:
    """Checks the query that bq is given."""
    _check_sql(" ".join(_texts(use, use.arguments.operands)), "bigquery")


def redis(use: RuleState) -> None:
    """Each line of its input is read as if it had been given as arguments."""
    for line in filter(str.strip, use.input_text("commands").split("\n")):
        if not re.fullmatch(r"[A-Za-z][\w :*.{}+-]*", line):
            raise NotProvenError(f"is given {shown(line)}, which is not known to only read")
        use.starts.append(Started(tuple(map(Word, [use.program, *line.split()]))))


def mongo(use: RuleState) -> None:
    """Checks that mongosh's script only calls methods that read."""
    for text in _texts(use, use.arguments.values("--eval")):
        if re.fullmatch(r"show (dbs|databases|collections|tables);?\s*", text):
            continue
        at = 0
        while found := _MONGO_TOKEN.match(text, at):
            at = found.end()
        # `x["drop"]()` would call a method by a computed name.
        if at < len(text) or re.search(r"\$(out|merge|where|function|accumulator)\b|[])'\"]\s*\(|\)\s*\[", text):
            raise NotProvenError(f"is given a script that is not known to only read: {shown(text[at:] or text)}")
