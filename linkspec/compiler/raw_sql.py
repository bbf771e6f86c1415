"""`sql("…")`: one scalar expression, read by DuckDB's parser and held to a list of what is allowed.

The text as typed never reaches a step. What does is the checked tree, printed again.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import Any

import duckdb

from linkspec.catalogue.arguments import MOST_GROWTH
from linkspec.compiler.lookup import ask
from linkspec.compiler.steps import dialect
from linkspec.errors import LinkspecError
from linkspec.language.expressions import Kind, RawSql

Node = dict[str, Any]

LONGEST = 2000  # characters
DEEPEST = 50
_LARGEST = 10_000  # nodes

_FUNCTIONS = """
    abs acos asin atan atan2 cbrt ceil ceiling cos degrees exp floor ln log log10 log2 mod pi pow power
    radians round sign sin sqrt tan trunc greatest least nullif ifnull if
    ascii char_length character_length chr concat concat_ws contains ends_with instr lcase left len length
    lower lpad ltrim md5 nfc_normalize position prefix regexp_extract regexp_full_match regexp_matches
    regexp_replace regexp_split_to_array replace reverse right rpad rtrim sha256 split split_part starts_with
    str_split string_split strip_accents strpos substr substring suffix translate trim ucase unicode upper
    like_escape ilike_escape not_like_escape not_ilike_escape
    damerau_levenshtein hamming jaccard jaro_similarity jaro_winkler_similarity levenshtein
    date_diff date_part date_sub date_trunc datediff day dayofweek dayofyear isodow last_day make_date month
    quarter strftime strptime try_strptime week year to_days to_months to_weeks to_years
    array_to_string list_contains list_distinct list_extract list_has_all list_has_any list_intersect
    list_max list_min list_reverse list_slice list_sort list_value
"""
FUNCTIONS = frozenset(_FUNCTIONS.split())
_OPERATORS = frozenset(("+", "-", "*", "/", "//", "%", "**", "^", "||", "^@", "~~", "!~~", "~~*", "!~~*"))
_CLASSES = (
    "BETWEEN",
    "CASE",
    "CAST",
    "COLUMN_REF",
    "COMPARISON",
    "CONJUNCTION",
    "CONSTANT",
    "FUNCTION",
    "TYPE",
)
_OPERATOR_TYPES = (
    "ARRAY_CONSTRUCTOR", "ARRAY_EXTRACT", "ARRAY_SLICE", "COMPARE_IN", "COMPARE_NOT_IN", "OPERATOR_COALESCE",
    "OPERATOR_IS_NOT_NULL", "OPERATOR_IS_NULL", "OPERATOR_NOT", "OPERATOR_TRY",
)  # fmt: skip
_KINDS: dict[str, Kind] = {
    "VARCHAR|TEXT|STRING": "text",
    r"U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?|DOUBLE|FLOAT|REAL|(DECIMAL|NUMERIC)(\(.*\))?": "number",
    "DATE|TIMESTAMP(_NS)?": "date",
    "BOOL(EAN)?": "boolean",
    r"VARCHAR\[\]": "list",
}
# The argument, from 0, that says how much longer the function can make a text.
_LENGTHENING = {
    "replace": 2,
    "regexp_replace": 2,
    "lpad": 1,
    "rpad": 1,
    "array_to_string": 1,
    "concat_ws": 0,
    "strftime": 1,
}
_DOUBLING = ("nullif", "split_part", "array_to_string")
_ONE_EXPRESSION = 'sql("…") must hold one expression and nothing else'


def names_in(text: str) -> tuple[str, ...]:
    """The names in `text`, as written. Raises LinkspecError unless it is one safe scalar expression."""
    nodes = _nodes(_checked(text))
    return tuple(dict.fromkeys(".".join(node["column_names"]) for node in nodes if "column_names" in node))


@cache
def rewritten(expr: RawSql) -> tuple[str, Kind]:
    """The expression over `linkspec_1_`, `linkspec_2_`… in place of its names, and the kind that it gives.

    Raises LinkspecError where the kinds of the names do not suit it.
    """
    tree, parameters = parameter_tree(expr), _parameters(expr)
    sql = ask("SELECT json_deserialize_sql(?)", json.dumps(tree)).removeprefix("SELECT ")
    kinds = {parameters[name]: meaning.kind for name, meaning in expr.names}
    try:
        found = ask(dialect("duckdb").render("values/raw_type", sql=sql, kinds=kinds))
    except duckdb.Error as error:
        reason = str(error).splitlines()[0].partition("Error: ")[2]
        for name, parameter in parameters.items():
            reason = reason.replace(parameter, name)
        fix = "a column is text, so write CAST(x AS DOUBLE) or CAST(x AS DATE) to compute with it"
        raise LinkspecError(f'sql("…") does not fit the kinds of its values: {reason}', fix) from None
    kind = "text" if found == '"NULL"' else _kind(found)
    if kind is None:
        raise LinkspecError(f'sql("…") gives {found}, not text, a number, a date, a condition or a list')
    return sql, kind


def parameter_tree(expr: RawSql) -> Node:
    tree, parameters = _checked(expr.text), _parameters(expr)
    for node in _nodes(tree):
        if "column_names" in node:
            node["column_names"] = [parameters[".".join(node["column_names"])]]
    return tree


def _parameters(expr: RawSql) -> dict[str, str]:
    return {name: f"linkspec_{number}_" for number, (name, _) in enumerate(expr.names, 1)}


def _kind(type_name: str) -> Kind | None:
    return next((kind for names, kind in _KINDS.items() if re.fullmatch(names, type_name.upper())), None)


def _parse(text: str) -> Node:
    query = f"SELECT {text}".encode()
    starts = [start for start, _ in duckdb.tokenize(query.decode())]
    _refuse_case_of_case([query[start:end] for start, end in pairwise([*starts, None])])
    # LEFT and RIGHT are keywords, so as the sides of a pair they need quotes.
    for start in reversed(starts):
        query = query[:start] + re.sub(rb"(?i)^(left|right)\.", _quoted_side, query[start:])
    tree: Node = json.loads(ask("SELECT json_serialize_sql(?)", query.decode()))
    if tree["error"]:
        raise LinkspecError(f'sql("…") cannot be read as an expression: {tree["error_message"]}')
    return tree


def _refuse_case_of_case(tokens: list[bytes]) -> None:
    """The parser copies the subject of `CASE x WHEN` for each branch, so nested subjects multiply."""
    words = [
        found[0].upper()
        for before, token in pairwise(tokens)
        if (found := re.match(rb"(?i)(case|when)(?![\w$\x80-\xff])", token)) and not before.startswith(b".")
    ]
    if (b"CASE", b"CASE") in pairwise(words):
        raise LinkspecError('sql("…") cannot have a CASE between another CASE and its first WHEN')


def _quoted_side(found: re.Match[bytes]) -> bytes:
    return b'"' + found[1].lower() + b'".'


def _checked(text: str) -> Node:
    if len(text) > LONGEST or "\0" in text:
        raise LinkspecError(f'sql("…") can hold at most {LONGEST:,} characters, and no NUL')
    try:
        tree = _parse(text)
        if len(tree["statements"]) != 1 or _clauses(tree) != _clauses(_parse("1")):
            raise LinkspecError(_ONE_EXPRESSION)
        selected = tree["statements"][0]["node"]["select_list"]
        if len(selected) != 1 or selected[0]["alias"]:
            raise LinkspecError(_ONE_EXPRESSION)
        for node in _nodes(selected):
            _allow(node)
        if _size(selected[0]) > _LARGEST:
            raise RecursionError
        if _growth(selected[0], 0) > MOST_GROWTH:
            raise LinkspecError(f'sql("…") could make a text over {MOST_GROWTH:,} times as long')
    except (RecursionError, duckdb.Error):
        raise LinkspecError('sql("…") cannot be read as an expression, or is nested too deeply') from None
    return tree


def _clauses(tree: Node) -> Node:
    statement = tree["statements"][0]
    return {**statement, "node": {**statement["node"], "select_list": None}}


def _children(part: Any) -> Iterator[Node]:
    """The nearest expressions inside a part of the tree."""
    for inner in part.values() if isinstance(part, dict) else part if isinstance(part, list) else ():
        if isinstance(inner, dict) and "class" in inner:
            yield inner
        else:
            yield from _children(inner)


def _nodes(part: Any) -> Iterator[Node]:
    for child in _children(part):
        yield child
        yield from _nodes(child)


def _allow(node: Node) -> None:
    if node["class"] not in _CLASSES and node["type"] not in _OPERATOR_TYPES:
        what = node["type" if node["class"] == "OPERATOR" else "class"].lower().replace("_", " ")
        raise LinkspecError(f'sql("…") must be a plain scalar expression, so it cannot hold a {what}')
    if node["class"] == "TYPE" and not (_kind(node["type_name"]) or node["type_name"].upper() == "INTERVAL"):
        raise LinkspecError(f'sql("…") cannot use the type {node["type_name"]}')
    if node["class"] == "FUNCTION":
        name = node["function_name"].lower()
        if name not in FUNCTIONS | _OPERATORS or node["catalog"] or node["schema"] not in ("", "main"):
            fix = "use one of the functions that docs/catalogue.md lists for it"
            raise LinkspecError(f'sql("…") cannot call `{name}`', fix)
        if name.endswith("strptime") and "%z" in json.dumps(node).lower():
            raise LinkspecError('sql("…") cannot read a time zone, as the date would depend on the machine')
        named = any(argument["name"] for argument in node["arguments"])
        if named or node["filter"] or node["distinct"] or node["order_bys"]["orders"] or node["export_state"]:
            raise LinkspecError(f'sql("…") can give `{name}` only plain arguments')


def _size(node: Node) -> int:
    """How many nodes DuckDB may make of this one, as it writes some arguments out several times."""
    copies = 1
    if node["type"] in ("COMPARE_IN", "COMPARE_NOT_IN"):
        copies = min(len(node["children"]) - 1, 5)
    elif node["class"] == "BETWEEN" or node.get("function_name", "").lower() in _DOUBLING:
        copies = 2
    return 1 + copies * sum(map(_size, _children(node)))


def _growth(node: Node, depth: int) -> float:
    """A bound on how many times longer than its inputs the node's text can be."""
    if depth > DEEPEST:
        raise RecursionError
    growth = max((_growth(child, depth + 1) for child in _children(node)), default=1.0)
    name = node.get("function_name", "").lower()
    if name not in _LENGTHENING or len(node["arguments"]) <= _LENGTHENING[name]:
        return growth
    literal = node["arguments"][_LENGTHENING[name]]["expression"].get("literal")
    if literal is None or (name.endswith("pad") and not literal["text"].isdecimal()):
        raise LinkspecError(f'sql("…") needs a literal as argument {_LENGTHENING[name] + 1} of `{name}`')
    if name.endswith("pad"):
        return max(growth, float(literal["text"]))
    return growth * max(1, len(literal["text"]) + (name != "replace"))
