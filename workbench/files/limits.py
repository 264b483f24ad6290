"""Sizes past which a file is refused. All are far above real use."""

MB = 1024 * 1024

CELL_CHARACTERS = 16 * MB
LINE_CHARACTERS = 64 * MB
NESTING_DEPTH = 200  # the JSON parser's own
PYTHON_LITERAL_CHARACTERS = (
    1 * MB
)  # a longer cell stays text: parsing takes a hundred times its size
WHOLE_FILE_BYTES = 256 * MB  # JSON and XLSX, which cannot be read row by row
UNPACKED_BYTES = 1024 * MB
SHEET_CELLS = 50_000_000
SPARSE_SHEET_CELLS = 2_000_000  # of a sheet with more cells than bytes, nearly all are empty
SETTINGS_BYTES = 1 * MB  # rubrics, workbench.toml, workbench.lock
