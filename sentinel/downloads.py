"""Files as responses, for pages and the API alike."""

import time
from collections.abc import Iterator
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import IO, Literal

from django.http import StreamingHttpResponse
from django.utils import timezone
from django.utils.http import content_disposition_header

from monitoring.engine.times import Span
from monitoring.models import Asset
from review import export
from review.export.formats import WRITERS
from review.export.series import readings, scores
from sentinel.models import User

PATIENCE = 20  # seconds for which a file is made before it is sent; a proxy may not wait much longer
BLOCK = 2**20


def sent(made: IO[bytes], rest: Iterator[bytes]) -> Iterator[bytes]:
    with made:
        made.seek(0)
        yield from iter(partial(made.read, BLOCK), b"")
    yield from rest


def attachment(parts: Iterator[bytes], name: str, format: export.Format) -> StreamingHttpResponse:
    """It is made first, so that a failure is an error and not a short file.

    One that takes too long for that follows in chunks. A failure then cuts the connection, which clients report.
    """
    headers = {"Content-Disposition": content_disposition_header(True, f"{name}.{format}")}
    made, deadline = SpooledTemporaryFile(BLOCK), time.monotonic() + PATIENCE  # noqa: SIM115  # `sent` closes it
    for part in parts:
        made.write(part)
        if time.monotonic() > deadline:
            break
    else:
        headers["Content-Length"] = str(made.tell())
    return StreamingHttpResponse(sent(made, parts), content_type=export.MEDIA_TYPES[format], headers=headers)


def labels(user: User, asset: Asset | None, per: export.Per, format: export.Format) -> StreamingHttpResponse:
    name = f"{asset.slug if asset else 'sentinel'}-{per}s-{timezone.localdate()}"
    return attachment(export.stream(asset, per, format, user), name, format)


def series(
    asset: Asset, what: Literal["readings", "scores"], span: Span, format: export.Format
) -> StreamingHttpResponse:
    table = readings(asset, span) if what == "readings" else scores(asset, span)
    return attachment(WRITERS[format](table), f"{asset.slug}-{what}", format)
