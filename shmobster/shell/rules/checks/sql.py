"""SQL. A read is a query that calls only functions known to change nothing, or a statement that only describes."""

import logging
import re
from functools import cache
from itertools import groupby
from pathlib import Path

import sqlglot
from sqlglot import TokenType, exp
from sqlglot.errors import SqlglotError

from shmobster.shell.classification import Effect
from shmobster.shell.rules.use import NotProvenError, shown

MAX_CHARACTERS = 20_000

# Here a client or a server can split the text differently from sqlglot, so that a statement hides in a "string".
_AMBIGUOUS = re.compile(
    r"\\['\"`]|/\*|--(?![ \n])|\$\w*\$|\r|\{[#%{]|^[ \t]*(/|go)[ \t]*(--.*)?$", re.IGNORECASE | re.MULTILINE
)
_EXPLAIN = re.compile(
    r"(?:explain|describe|desc)\s+(?:\([\w\s,]*\)\s*|(?:analy[sz]e|verbose|query\s+plan|extended|format\s*=\s*\w+)\s+)*",
    re.IGNORECASE,
)
_DESCRIBES = re.compile(
    r"show\s[\w\s]+\swhere\s+\w+\s+in\s*\([\w\s,']+\)"
    r"|(?:show|table|summarize)\b(?![\s\S]*\b(?:into|update|share)\b)[\w\s.,*%'\"`=<>@-]+"
    r"|show\s+count\(\*\)\s+\w+|use\s+[\w`\"]+"
    r"|(?:begin|start\s+transaction)(?:\s+transaction)?(?:\s+read\s+only)?|commit|rollback"
    r"|set\s+(?:session\s+)?transaction\s+read\s+only|set\s+default_transaction_read_only\s*(?:=|to)\s*on"
    r"|set\s+(?:local\s+)?(?:search_path|statement_timeout|lock_timeout|time\s*zone)\b[\w\s=,'\"/]+"
    r"|pragma\s+(?:\w+\.)?(?:(?:table_x?info|table_list|index_list|index_x?info|foreign_key_list|foreign_key_check"
    r"|integrity_check|quick_check)\s*(?:\([\w'\". ]+\))?|database_list|compile_options|collation_list|function_list"
    r"|(?:user|schema|data)_version|page_count|page_size|freelist_count|journal_mode|encoding|foreign_keys|synchronous"
    r"|cache_size|auto_vacuum|application_id|busy_timeout|wal_autocheckpoint|database_size|show_tables)",
    re.IGNORECASE,
)
_COPY_OUT = re.compile(r"copy\s+(?:\((.*)\)|[\w.]+(?: ?\([\w, ]+\))?)\s+to\s+stdout\b[\w\s(),]*", re.I | re.S)
_CHANGES = (exp.DML, exp.DDL, exp.Drop, exp.Alter, exp.TruncateTable, exp.Into)
_NOT_READS = (exp.Lock, exp.Command, exp.NextValueFor, exp.PropertyEQ, exp.Placeholder)
_TEXT = frozenset({TokenType.STRING, TokenType.IDENTIFIER})


def check(text: str, dialect: str) -> None:
    """Raises NotProvenError unless every statement only reads."""
    if len(text) > MAX_CHARACTERS:
        raise NotProvenError(f"is given more than {MAX_CHARACTERS:,} characters of SQL")
    text = re.sub(r"/\* [\w .,:?=-]*\*/", " ", text)
    if found := _AMBIGUOUS.search(text):
        raise NotProvenError(f"is given SQL with {shown(found[0])}, which clients read in different ways")
    try:
        for statement in _statements(text, dialect):
            _check_statement(statement, dialect)
    except (SqlglotError, RecursionError) as error:
        raise NotProvenError(f"is given SQL that is not understood: {shown(text)}") from error


def _statements(text: str, dialect: str) -> list[str]:
    # sqlglot takes what follows SHOW or EXPLAIN as one string. With those words masked it reads every token.
    masked = re.sub(r"(?i)\b(show|explain)\b", lambda found: "x" * len(found[0]), text)
    tokens = sqlglot.tokenize(masked, read=dialect)
    if any("\\" in token.text and token.token_type not in _TEXT for token in tokens):
        raise NotProvenError("is given one of its own commands in the middle of SQL")
    runs = groupby(tokens, lambda token: token.token_type is TokenType.SEMICOLON)
    statements = [list(run) for is_separator, run in runs if not is_separator]
    return [text[statement[0].start : statement[-1].end + 1] for statement in statements]


def _check_statement(statement: str, dialect: str) -> None:
    if dialect == "mysql" and re.search(r"^\s*(system|source|tee|pager|edit|delimiter)\b", statement, re.I | re.M):
        raise NotProvenError("is given one of its own commands in the middle of SQL")
    if copied := _COPY_OUT.fullmatch(statement):
        statement = copied[1] or "select 1"
    explained = _EXPLAIN.match(statement)
    query = statement[explained.end() :] if explained else statement
    describes = re.fullmatch(r"[\w.`\"]+", query) if explained else _DESCRIBES.fullmatch(statement)
    if describes:
        return
    only_plans = explained and "analy" not in explained[0].lower() and re.match(r"(?i)(insert|update|delete)\b", query)
    if not only_plans and not re.match(r"[(\s]*(select|with|values|from)\b", query, re.IGNORECASE):
        changes = re.match(
            r"(insert|update|delete|merge|replace|create|alter|drop|truncate|grant|vacuum)\b", query, re.I
        )
        raise NotProvenError(
            f"is given {shown(query)}, which is not a query", Effect.MUTATE if changes else Effect.UNKNOWN
        )
    logging.getLogger("sqlglot").setLevel(logging.ERROR)
    tree = sqlglot.parse_one(query, read=dialect)
    if tree.find(*_CHANGES) and not only_plans:
        raise NotProvenError(f"is given a query that makes changes: {shown(query)}", Effect.MUTATE)
    if tree.find(*_NOT_READS) or not (only_plans or isinstance(tree, exp.Query | exp.Values)):
        raise NotProvenError(f"is given a query that is not known to only read: {shown(query)}")
    for function in tree.find_all(exp.Func):
        _check_function(function)
    for name in re.findall(r"\bpragma_\w+", query.lower()):  # SQLite runs a pragma that is named as a table
        if not _DESCRIBES.fullmatch(name.replace("_", " ", 1)):
            raise NotProvenError(f"calls {shown(name)}, which is not known to only read")


def _check_function(function: exp.Func) -> None:
    """Functions that sqlglot has a class for are those of SQL itself; any other must be listed."""
    parent = function.parent
    schema = parent.this.name if isinstance(parent, exp.Dot) and parent.expression is function else ""
    schema = parent.db if isinstance(parent, exp.Table) else schema
    if schema not in ("", "pg_catalog") or (
        isinstance(function, exp.Anonymous | exp.AnonymousAggFunc)
        and not _harmless_functions().fullmatch(function.name.lower())
    ):
        raise NotProvenError(f"calls {shown(function.sql())}, which is not known to only read")


@cache
def _harmless_functions() -> re.Pattern[str]:
    lines = (Path(__file__).parent / "sql_functions.txt").read_text(encoding="utf-8").splitlines()
    return re.compile("|".join(name for line in lines if not line.startswith("#") for name in line.split()))
