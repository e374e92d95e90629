"""What Sentinel will read, and the refusal past it. Every limit lies well above what plants bring."""

from monitoring.engine.errors import Refusal
from monitoring.engine.times import DAY

MB, GB = 10**6, 10**9

UPLOAD_BYTES = 4 * GB
BODY_BYTES = 16 * MB  # a request body, or a JSON file
UNPACKED_BYTES = 8 * GB
WORKBOOK_BYTES = 1_500 * MB  # unpacked; a sheet is held in memory whole
PACKING_RATIO = 400  # bytes of an archive, or cells of a Parquet file, for each byte on disk...
PACKING_ALLOWANCE = 50 * MB  # ...beyond this many
ARCHIVE_MEMBERS = 5_000
ARCHIVE_DEPTH = 2
ASSETS = 2_000  # in one source
FLEET_TAGS = 100_000  # of all its machines together
SIGNALS = 2_000
COLUMNS = 2 * SIGNALS + 100  # each signal may bring its own time or quality
NAME_LENGTH = 200
CELL_LENGTH = NAME_LENGTH + 1  # as much of a cell as is ever needed
LINE_BYTES = 1 * MB
JSON_DEPTH = 16
JSON_CONTAINERS = 500_000
EVENTS = 100_000
FUTURE = DAY  # a clock set to the wrong zone stays within this

FRAME_CELLS = 4_000_000  # no limit on input: longer files come in several frames


def check(amount: int, limit: int, what: str, fix: str) -> None:
    if amount > limit:
        raise Refusal(f"{what} is past the limit of {limit:,}. {fix}")


def check_columns(count: int) -> None:
    check(count, COLUMNS, "The number of columns", "Split the signals over several assets.")
