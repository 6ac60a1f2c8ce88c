"""Palace: local-first long-term memory for AI agents. Plugins also use `palace_core.plugin`."""

from palace_core.agents.callers import Caller
from palace_core.agents.capture import Action, Message
from palace_core.agents.replies import Reply
from palace_core.agents.tools import Tool, installed_tools
from palace_core.context.profile import Profile
from palace_core.context.sections import Context
from palace_core.conversation import Conversation
from palace_core.errors import (
    ConflictError,
    InvalidInputError,
    NotAllowedError,
    NotFoundError,
    PalaceError,
    StoreError,
    UnavailableError,
)
from palace_core.failures import Failure
from palace_core.hookspecs import hookimpl
from palace_core.model import APPLICATION_STATE, Event, Memory
from palace_core.palace import Palace
from palace_core.recall.hits import Hit, Hits
from palace_core.scopes import Area, scope_of, segments_of
from palace_core.services.graph import BlindSpot, Entity, Link, LinkChange, Precursor
from palace_core.services.ingest import IngestReport, Remark
from palace_core.services.links import ProjectStore
from palace_core.services.tokens import Token
from palace_core.services.transfer import ExportReport, ImportReport
from palace_core.settings import Settings
from palace_core.status import Status
from palace_core.upkeep.scheduler import Run, Schedule
from palace_core.write.erasure import Erasure
from palace_core.write.receipts import Finding, Receipt

__all__ = [
    "APPLICATION_STATE",
    "Action",
    "Area",
    "BlindSpot",
    "Caller",
    "ConflictError",
    "Context",
    "Conversation",
    "Entity",
    "Erasure",
    "Event",
    "ExportReport",
    "Failure",
    "Finding",
    "Hit",
    "Hits",
    "ImportReport",
    "IngestReport",
    "InvalidInputError",
    "Link",
    "LinkChange",
    "Memory",
    "Message",
    "NotAllowedError",
    "NotFoundError",
    "Palace",
    "PalaceError",
    "Precursor",
    "Profile",
    "ProjectStore",
    "Receipt",
    "Remark",
    "Reply",
    "Run",
    "Schedule",
    "Settings",
    "Status",
    "StoreError",
    "Token",
    "Tool",
    "UnavailableError",
    "hookimpl",
    "installed_tools",
    "scope_of",
    "segments_of",
]
