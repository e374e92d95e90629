import sys
from argparse import ArgumentParser
from getpass import getpass
from typing import Any

from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError

from monitoring.engine.errors import Refusal
from monitoring.models import AuditEntry
from sentinel.management import base
from sentinel.models import Role, Token, User


class Command(base.SiteCommand):
    help = "Add a user. For a name that exists, set its role, and its password or a further token."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="NAME")
        parser.add_argument("--role", required=True, choices=Role.values)
        parser.add_argument("--password-stdin", action="store_true", help="read the password from standard input")
        parser.add_argument("--token", action="store_true", help="print an API token, and ask for no password")

    def handle(self, *, name: str, role: str, password_stdin: bool, token: bool, **options: Any) -> None:
        user = User.objects.filter(username=name).first() or User(username=name, password="!")
        if not user.is_active:
            raise Refusal(f"{name} is deactivated. An admin can reactivate them on the People page.")
        user.role, action = role, "changed a user" if user.pk else "added a user"
        try:
            user.full_clean()
            if password_stdin or not token:
                validate_password(password := ask_password(password_stdin))
                user.set_password(password)
        except ValidationError as error:
            raise Refusal(" ".join(error.messages)) from error
        user.save()
        AuditEntry.record(None, action, user, f"role {role}, with a new token" if token else f"role {role}")
        self.stdout.write(Token.issue(user) if token else f"{name} can sign in as {role}.")


def ask_password(from_stdin: bool) -> str:
    if from_stdin:
        return sys.stdin.readline().rstrip("\r\n")
    if not sys.stdin.isatty():
        raise Refusal("There is no terminal to ask for a password. Use --password-stdin or --token.")
    if (password := getpass("Password: ")) != getpass("Again: "):
        raise Refusal("The two passwords differ.")
    return password
