"""What Sentinel will read, and the refusal past it. Every limit lies well above what plants bring."""

from monitoring.engine.errors import Refusal

MB, GB = 10**6, 10**9

UPLOAD_BYTES = 4 * GB
BODY_BYTES = 16 * MB
UNPACKED_BYTES = 20 * GB
SIGNALS = 2_000
NAME_LENGTH = 200
LINE_BYTES = 1 * MB
JSON_DEPTH = 16


def check(amount: float, limit: int, what: str, fix: str) -> None:
    if amount > limit:
        raise Refusal(f"{what} is past the limit of {limit:,}. {fix}")
