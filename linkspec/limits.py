"""The stated limits. Each is set above real use, and input past it is refused before any heavy work."""

MAX_SPEC_CHARACTERS = 500_000
MAX_SPEC_TOKENS = 60_000  # words, numbers, strings and signs
MAX_NAME_CHARACTERS = 200
MAX_SOURCES = 60
MAX_FIELDS = 500
MAX_LEVELS = 30  # of one comparison, with `else`
MAX_BLOCKS = 60  # with `accept` passes
MAX_KEYS = 20  # of one block
MAX_DERIVED_KEYS = 12  # on one field: keys other than the field itself
MAX_NESTING = 60  # operations inside one another, once the fields that they name are written out
MAX_EXPRESSION_PARTS = 20_000  # likewise
MAX_FIELD_CHAIN = 8  # fields, each defined by the next
MAX_DRAWS = 1_000
MAX_SEED = 2**32 - 1
MAX_FUSED_FIELDS = 100
MAX_LABELS = 1_000  # of a category in `fuse`
MAX_TABLE_CELLS = 1_000_000  # of a `table`, and of a field's table given its parents
MAX_RULE_CELLS = 10_000_000  # combinations of values on which one `impossible` condition is judged
MAX_PROGRAM_SIZE = 20_000_000  # unknowns, over all the linear programs that bound one table
MAX_FUSED_VALUES = 10_000_000_000  # rows times draws times fields
MAX_INIT_COLUMNS = 1_000  # of a file given to `init`
MAX_REVIEW_PAIRS = 50_000  # in one page or workbook

# Candidate pairs: this many, or this many per record, whichever is more. `pairs <=` can raise it.
CANDIDATE_PAIRS = 100_000_000
CANDIDATE_PAIRS_PER_RECORD = 100
