"""The `sentinel` command."""

import os
import sys

STANDALONE = ("scan", "read")  # they need no site, so they skip Django's set-up and touch no data folder


def main() -> None:
    from django.core import management

    if sys.argv[1:] and sys.argv[1] in STANDALONE:
        management.load_command_class("sentinel", sys.argv[1]).run_from_argv(sys.argv)
    else:
        os.environ.setdefault("DJANGO_SETTINGS_MODULE", "sentinel.settings")
        management.execute_from_command_line(sys.argv)
