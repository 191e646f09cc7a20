"""How much one import may hold."""

MAX_FILE_MIB = 20
MAX_ROWS = 100_000
# Rows that are searched for the header, and so may come on top of MAX_ROWS.
HEAD_ROWS = 100
MAX_UNPACKED_MIB = 200
# Rows times columns, empty cells included, since a sheet is loaded as one rectangle.
MAX_CELLS = 5_000_000

MIB = 1024 * 1024
