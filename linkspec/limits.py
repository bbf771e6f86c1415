"""The stated limits. Each is set above real use, and input past it is refused before any heavy work."""

MAX_SPEC_CHARACTERS = 500_000
MAX_NAME_CHARACTERS = 200
MAX_SOURCES = 60
MAX_FIELDS = 500
MAX_LEVELS = 30  # of one comparison, with `else`
MAX_BLOCKS = 60  # and as many `accept` passes
MAX_KEYS = 20  # of one block
MAX_NESTING = 60  # operations inside one another, once the fields that they name are written out
MAX_EXPRESSION_PARTS = 20_000  # likewise
MAX_FIELD_CHAIN = 8  # fields, each defined by the next
MAX_DRAWS = 1_000
MAX_SEED = 2**32 - 1
