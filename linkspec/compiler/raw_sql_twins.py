"""Spark's twin of each DuckDB function that `sql("…")` may call there.

A key has names, some with an option after a colon, and a pattern over the arguments' types: t text,
i whole number, n other number, d date, b condition, l list, v interval. A capital asks for a literal.
A template has the arguments as `a`, the first two as `x` and `y`, and the literals' values as `v`.
After `!`, a NULL from known arguments is a failure.
"""

_DISTANCES = "{% import 'dialects/spark_distances.sql.j2' as s %}"
_EITHER = "CASE WHEN {{ x }} = '' OR {{ y }} = '' THEN "
_FROM_END = "CASE WHEN {{ y }} < 0 THEN length({{ x }}) + {{ y }} ELSE {{ y }} END"
_LIKE = "{{ x }} LIKE {{ y }} ESCAPE {{ a[2] if a[2:] else d.string('\\x00') }}"
_ILIKE = _LIKE.replace("{{ x }}", "{{ d.lower(x) }}").replace("{{ y }}", "{{ d.lower(y) }}")
_PARTS = {
    "year": "year({{ x }})",
    "quarter": "quarter({{ x }})",
    "month": "month({{ x }})",
    "week": "weekofyear({{ x }})",
    "day": "day({{ x }})",
    "dayofyear": "dayofyear({{ x }})",
    "dayofweek": "dayofweek({{ x }}) - 1",
    "isodow": "weekday({{ x }}) + 1",
}
_SAME = "{{ name }}({{ a | join(', ') }})"
_MONTHS = "(year({0}) * 12 + month({0}))"

TWINS: dict[tuple[str, str], str] = {
    ("+", "[in]"): "{{ x }}",
    ("-", "[in]"): "- {{ x }}",
    ("+", "[in]{2}"): "!try_add({{ x }}, {{ y }})",
    ("-", "[in]{2}"): "!try_subtract({{ x }}, {{ y }})",
    ("*", "[in]{2}"): "!try_multiply({{ x }}, {{ y }})",
    ("/", "[in]{2}"): "CASE WHEN {{ y }} = 0 THEN {{ x }} * double('inf') ELSE double({{ x }}) / {{ y }} END",
    ("//", "ii"): "!{{ x }} DIV {{ y }}",
    ("% mod", "[in]{2}"): "!{{ x }} % {{ y }}",
    ("** ^ pow power", "[in]{2}"): "pow({{ x }}, {{ y }})",
    ("+ -", "d[iv]|[iv]d"): "{{ x }} {{ name }} {{ y }}",
    ("-", "dd"): "datediff({{ x }}, {{ y }})",
    ("abs acos asin atan atan2 cbrt cos degrees exp pi radians sign sin sqrt tan", "[in]*"): _SAME,
    (
        "ln log log10 log2",
        "[in]",
    ): "CASE WHEN {{ x }} < 0 THEN double('nan') WHEN {{ x }} = 0 THEN double('-inf') "
    "ELSE {{ 'log10' if name == 'log' else name }}({{ x }}) END",
    ("floor", "[in]"): "{{ d.floor(x) }}",
    ("ceil ceiling", "[in]"): "- {{ d.floor('- ' ~ x) }}",
    ("trunc", "[in]"): "{{ x }} - {{ x }} % 1",
    ("round", "[in]I?"): _SAME,
    ("greatest least nullif ifnull", ".{2,}"): _SAME,
    ("||", "tt|ll"): "{{ x }} || {{ y }}",
    ("concat", "t+"): "concat_ws('', {{ a | join(', ') }})",
    ("concat_ws", "t+"): _SAME,
    ("len length char_length character_length", "t"): "length({{ x }})",
    ("len length", "l"): "array_size({{ x }})",
    ("lower lcase", "t"): "{{ d.lower(x) }}",
    ("upper ucase", "t"): "{{ d.upper(x) }}",
    ("ascii md5 reverse", "t"): _SAME,
    ("unicode", "t"): "CASE WHEN {{ x }} = '' THEN -1 ELSE ascii({{ x }}) END",
    ("sha256", "t"): "sha2({{ x }}, 256)",
    ("chr", "i"): "decode(unhex(lpad(hex({{ x }}), 8, '0')), 'UTF-32')",
    ("strip_accents", "t"): "{{ d.strip_accents(x) }}",
    ("contains replace translate levenshtein", "t+"): _SAME,
    ("starts_with prefix ^@", "tt"): "startswith({{ x }}, {{ y }})",
    ("ends_with suffix", "tt"): "endswith({{ x }}, {{ y }})",
    ("instr strpos position", "tt"): "instr({{ x }}, {{ y }})",
    ("left right", "ti"): "{{ name }}({{ x }}, " + _FROM_END + ")",
    ("lpad rpad", "tit"): _SAME,
    ("substr substring", "ti"): _SAME,
    ("substr substring", "tii"): "CASE WHEN {{ y }} = 0 THEN left({{ x }}, {{ a[2] }} - 1) ELSE "
    + _SAME
    + " END",
    ("trim", "t"): "{{ d.trim(x) }}",
    ("ltrim", "t"): "{{ d.regex_replace(x, '^\\\\p{Zs}+', '') }}",
    ("rtrim", "t"): "{{ d.regex_replace(x, '\\\\p{Zs}+$', '') }}",
    ("trim", "tt"): "btrim({{ x }}, {{ y }})",
    ("ltrim rtrim", "tt"): "{{ name }}({{ y }}, {{ x }})",
    ("split str_split string_split", "tt"): "{{ d.list_split(x, y) }}",
    ("split_part", "tti"): _SAME,
    ("~~ like_escape", "ttT?"): _LIKE,
    ("!~~ not_like_escape", "ttT?"): "NOT " + _LIKE,
    ("~~* ilike_escape", "ttT?"): _ILIKE,
    ("!~~* not_ilike_escape", "ttT?"): "NOT " + _ILIKE,
    ("regexp_matches", "tT"): "{{ d.regex_in(x, v[1]) }}",
    ("regexp_full_match", "tT"): "{{ d.regex_in(x, '^(?:' ~ v[1] ~ ')$') }}",
    ("regexp_extract", "tTI?"): "{{ d.regex_group(x, v[1], v[2] if v[2:] else 0) }}",
    ("regexp_split_to_array", "tT"): "{{ d.regex_split(x, v[1]) }}",
    ("regexp_replace", "tTT"): "regexp_replace({{ x }}, {{ v[1] | java_regex | first_only | literal }}, "
    "{{ v[2] | java_replacement(1) | literal }})",
    ("regexp_replace:g", "tTT"): "regexp_replace({{ x }}, {{ v[1] | java_regex | literal }}, "
    "{{ v[2] | java_replacement | literal }})",
    ("damerau_levenshtein", "tt"): _DISTANCES
    + _EITHER
    + "length({{ x }} || {{ y }}) ELSE {{ s.damerau(x, y) }} END",
    ("jaro_similarity", "tt"): _DISTANCES
    + _EITHER
    + "0 WHEN {{ x }} || {{ y }} <> '' THEN {{ s.jaro(x, y) }} END",
    ("jaro_winkler_similarity", "tt"): _DISTANCES
    + _EITHER
    + "0 WHEN {{ x }} || {{ y }} <> '' THEN {{ s.jaro_winkler(x, y) }} END",
    ("hamming", "tt"): "!CASE WHEN length({{ x }}) = length({{ y }}) THEN "
    "size(array_remove(zip_with(split({{ x }}, ''), split({{ y }}, ''), (l_, r_) -> l_ = r_), TRUE)) END",
    ("jaccard", "tt"): "!"
    + _EITHER
    + "NULL ELSE array_size(array_intersect(split({{ x }}, ''), split({{ y }}, '')))"
    " / array_size(array_union(split({{ x }}, ''), split({{ y }}, ''))) END",
    **{(part, "d"): sql for part, sql in _PARTS.items()},
    **{(f"date_part:{part}", "d"): sql for part, sql in _PARTS.items()},
    **{
        (f"date_trunc:{part}", "d"): f"trunc({{{{ x }}}}, '{part}')"
        for part in ("year", "quarter", "month", "week")
    },
    **{(f"{name}:day", "dd"): "datediff({{ y }}, {{ x }})" for name in ("date_diff", "date_sub")},
    ("date_diff:month", "dd"): _MONTHS.format("{{ y }}") + " - " + _MONTHS.format("{{ x }}"),
    ("date_diff:year", "dd"): "year({{ y }}) - year({{ x }})",
    ("last_day", "d"): _SAME,
    ("make_date", "iii"): "!" + _SAME,
    ("to_years", "i"): "make_interval({{ x }})",
    ("to_months", "i"): "make_interval(0, {{ x }})",
    ("to_weeks", "i"): "make_interval(0, 0, {{ x }})",
    ("to_days", "i"): "make_interval(0, 0, 0, {{ x }})",
    ("strftime", "dT"): "date_format({{ x }}, {{ v[1] | java_date_format | literal }})",
    ("list_value", "t*"): "array({{ a | join(', ') }})",
    ("array_to_string", "lt"): "array_join({{ x }}, {{ y }})",
    ("list_contains contains", "lt"): "array_contains({{ x }}, {{ y }})",
    ("list_distinct", "l"): "array_distinct(array_compact({{ x }}))",
    ("list_extract", "li"): "try_element_at({{ x }}, nullif(CAST({{ y }} AS INTEGER), 0))",
    (
        "list_extract",
        "ti",
    ): "CASE WHEN {{ y }} = 0 THEN left({{ x }}, 0) ELSE substr({{ x }}, {{ y }}, 1) END",
    ("list_has_any", "ll"): "arrays_overlap({{ x }}, {{ y }})",
    ("list_has_all", "ll"): "array_size(array_except({{ y }}, {{ x }})) = 0",
    ("list_intersect", "ll"): "array_intersect({{ x }}, {{ y }})",
    ("list_max", "l"): "array_max({{ x }})",
    ("list_min", "l"): "array_min({{ x }})",
    ("list_reverse", "l"): "reverse({{ x }})",
    ("list_sort", "l"): "array_sort({{ x }})",
    ("list_slice", "[tl]ii"): "{% set size = ('length(' if types[0] == 't' else 'array_size(') ~ x ~ ')' %}"
    "{% macro place(n) %}CASE WHEN {{ n }} < 0 THEN {{ size }} + {{ n }} + 1 ELSE {{ n }} END{% endmacro %}"
    "{{ 'substr' if types[0] == 't' else 'slice' }}({{ x }}, greatest({{ place(y) }}, 1), "
    "greatest({{ place(a[2]) }} - greatest({{ place(y) }}, 1) + 1, 0))",
}

_NUMBER = r"\\s*[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?\\s*"
_DATE = r"^\\s*([0-9]{2,4})[-/ ]([0-9]{1,2})[-/ ]([0-9]{1,2})(?:[ T][0-9]+:[0-9]+.*)?\\s*$"
_IF_NUMBER = "CASE WHEN {{ d.regex_is(x, '" + _NUMBER + "') }} THEN "

# Keyed by the types before and after. `type` is Spark's name for the latter.
CASTS: dict[str, str] = {
    "tt|ll|bb|vv|dd|[ib]t|[in]b|[ib][in]|nn": "TRY_CAST({{ x }} AS {{ type }})",
    "dt": "{{ d.date_text(x) }}",
    "nt": "CASE WHEN {{ x }} % 1 = 0 AND abs({{ x }}) < 1e16 THEN CAST({{ x }} AS BIGINT) || '.0' "
    "ELSE {{ d.fraction_text(x) }} END",
    "ni": "TRY_CAST(rint({{ x }}) AS {{ type }})",
    "tn": _IF_NUMBER + "TRY_CAST({{ x }} AS {{ type }}) END",
    "ti": _IF_NUMBER + "TRY_CAST(round(TRY_CAST({{ x }} AS DECIMAL(38, 15))) AS {{ type }}) END",
    "tb": "TRY_CAST({{ x }} AS BOOLEAN)",
    "td": "make_date({% for n in (1, 2, 3) %}TRY_CAST({{ d.regex_group(x, '" + _DATE + "', n) }} AS INTEGER)"
    "{{ ', ' * (n < 3) }}{% endfor %})",
    "tv": "CAST({{ x }} AS INTERVAL)",
}
