"""Static files that are compressed once and cached for good, with no build step."""

import shutil
from functools import cache
from pathlib import Path

from django.conf import settings
from django.contrib.staticfiles import finders, storage
from django.http import HttpRequest, HttpResponse
from filelock import FileLock
from whitenoise.compress import Compressor
from whitenoise.middleware import WhiteNoiseMiddleware
from whitenoise.responders import StaticFile


def version(path: Path) -> str:
    stat = path.stat()
    return f"{int(stat.st_mtime):x}{stat.st_size:x}"


@cache
def query(name: str) -> str:
    return f"?v={version(Path(path))}" if (path := finders.find(name)) else ""


class Storage(storage.StaticFilesStorage):
    def url(self, name: str | None) -> str:
        return super().url(name) + query(name)


class Middleware(WhiteNoiseMiddleware):
    def add_file_to_dictionary(self, url: str, path: str, stat_cache: object = None) -> None:
        """Serve a copy in the data folder, because WhiteNoise looks for the compressed file beside it."""
        name = url.removeprefix(self.static_prefix)
        if name.startswith("plotly/") and name != "plotly/plotly.min.js":
            return
        copy = settings.DATA_DIR / "static" / name
        if not copy.exists() or version(copy) != version(Path(path)):
            with FileLock(settings.DATA_DIR / "static.lock"):
                copy.parent.mkdir(parents=True, exist_ok=True)
                Path(f"{copy}.gz").unlink(missing_ok=True)
                shutil.copyfile(path, copy)
                Compressor(quiet=True, use_brotli=False).compress(str(copy))
                shutil.copystat(path, copy)  # last, since the time marks the copy as complete
        super().add_file_to_dictionary(url, str(copy))

    def serve(self, static_file: StaticFile, request: HttpRequest) -> HttpResponse:
        response = super().serve(static_file, request)
        if "v" in request.GET:
            response["Cache-Control"] = f"max-age={self.FOREVER}, public, immutable"
        return response
