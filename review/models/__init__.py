from review.models.cases import Case, CaseNote, CasePolicy, NewNormal
from review.models.labels import MAX_NOTE, MAX_SECONDS, NEW_NORMAL, Label, ReasonList, Verdict
from review.models.notifications import Destination, Notification
from review.models.queue import RANK_POINTS, Mention, Shelf, Term, Triage, Visit

__all__ = [
    "MAX_NOTE",
    "MAX_SECONDS",
    "NEW_NORMAL",
    "RANK_POINTS",
    "Case",
    "CaseNote",
    "CasePolicy",
    "Destination",
    "Label",
    "Mention",
    "NewNormal",
    "Notification",
    "ReasonList",
    "Shelf",
    "Term",
    "Triage",
    "Verdict",
    "Visit",
]
