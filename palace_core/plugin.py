"""The names that plugins build on, beside those in `palace_core`. Built-in ones use these too."""

from importlib import import_module
from typing import TYPE_CHECKING

from palace_core import checks, scopes
from palace_core.agents.hosts import FileChange, Host, Installation, Plan
from palace_core.agents.lazy import LazyPalace
from palace_core.agents.logged import Chat, LoggedMessage, Visit
from palace_core.agents.tools import DEFAULT_SET, ToolRegistrar
from palace_core.agents.users import NO_USER, checked_user, user_for
from palace_core.archives import unpacked
from palace_core.blobs import ENCODED_DATA, without_blobs
from palace_core.chat import CHAT_PROMPT_TOKENS, BadReplyError, ChatModel, lending
from palace_core.checks import unknown_name
from palace_core.clock import Deadline, hurried, time_left
from palace_core.context.quoting import quote, quote_name
from palace_core.context.sections import ContextRequest, Priority, PromptRequest, Section
from palace_core.context.tokens import count_tokens, shorten
from palace_core.decoding import decode, open_text, read_text
from palace_core.embedding.vectors import Vectors
from palace_core.errors import OutageError
from palace_core.files import (
    create_private_file,
    explained,
    make_private_folder,
    remove_folder,
    replace_file,
    sync_file,
    write_atomically,
)
from palace_core.git import repository_of, run_git
from palace_core.hookspecs import hookimpl
from palace_core.interfaces import (
    ChatSource,
    Embedder,
    Importer,
    Index,
    Nominations,
    OutOfTime,
    Reading,
    Reranker,
    Scoped,
    Signal,
    Site,
    Source,
    System,
    TextSource,
    Work,
)
from palace_core.markup import code_block, without_controls
from palace_core.model import RECALLABLE, REMOTE_SOURCE, START, STATEMENT, STATES, Cursor
from palace_core.plugin_loader import boundary
from palace_core.recall import bm25
from palace_core.recall.question import Period, Question
from palace_core.recall.small_talk import is_small_talk
from palace_core.recall.terms import (
    STOP_WORDS,
    language_of,
    possible_stems,
    query_terms,
    term_of,
    terms_of,
)
from palace_core.recall.terms import VERSION as TERMS_VERSION
from palace_core.scopes import EVERYWHERE, Area, owner_of
from palace_core.services import ServiceRegistrar
from palace_core.services.repairs import Symptom
from palace_core.services.tokens import Tokens
from palace_core.settings import Config, find_home
from palace_core.settings_tables import SettingsTable, Tunable, setting
from palace_core.shutdown import finished_before_exit
from palace_core.state import State
from palace_core.store import Condition, Query, StaleCursorError, Store
from palace_core.store.batches import Batch
from palace_core.store.masked import HIDDEN_FOLDER
from palace_core.upkeep.locks import awaited_lock
from palace_core.upkeep.scratch import scratch_folder
from palace_core.view import View
from palace_core.write.draft import Draft
from palace_core.write.versions import BECAME

if TYPE_CHECKING:
    from palace_core.embedding.codec import Floats, Integers
    from palace_core.recall.pool import Pool, Scores
else:

    def __getattr__(name: str) -> object:
        """These need numpy, which writing and waking up do without."""
        if name in ("Floats", "Integers", "Pool", "Scores"):
            return getattr(import_module("palace_core.recall.pool"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__ = [
    "BECAME",
    "CHAT_PROMPT_TOKENS",
    "DEFAULT_SET",
    "ENCODED_DATA",
    "EVERYWHERE",
    "HIDDEN_FOLDER",
    "NO_USER",
    "RECALLABLE",
    "REMOTE_SOURCE",
    "START",
    "STATEMENT",
    "STATES",
    "STOP_WORDS",
    "TERMS_VERSION",
    "Area",
    "BadReplyError",
    "Batch",
    "Chat",
    "ChatModel",
    "ChatSource",
    "Condition",
    "Config",
    "ContextRequest",
    "Cursor",
    "Deadline",
    "Draft",
    "Embedder",
    "FileChange",
    "Floats",
    "Host",
    "Importer",
    "Index",
    "Installation",
    "Integers",
    "LazyPalace",
    "LoggedMessage",
    "Nominations",
    "OutOfTime",
    "OutageError",
    "Period",
    "Plan",
    "Pool",
    "Priority",
    "PromptRequest",
    "Query",
    "Question",
    "Reading",
    "Reranker",
    "Scoped",
    "Scores",
    "Section",
    "ServiceRegistrar",
    "SettingsTable",
    "Signal",
    "Site",
    "Source",
    "StaleCursorError",
    "State",
    "Store",
    "Symptom",
    "System",
    "TextSource",
    "Tokens",
    "ToolRegistrar",
    "Tunable",
    "Vectors",
    "View",
    "Visit",
    "Work",
    "awaited_lock",
    "bm25",
    "boundary",
    "checked_user",
    "checks",
    "code_block",
    "count_tokens",
    "create_private_file",
    "decode",
    "explained",
    "find_home",
    "finished_before_exit",
    "hookimpl",
    "hurried",
    "is_small_talk",
    "language_of",
    "lending",
    "make_private_folder",
    "open_text",
    "owner_of",
    "possible_stems",
    "query_terms",
    "quote",
    "quote_name",
    "read_text",
    "remove_folder",
    "replace_file",
    "repository_of",
    "run_git",
    "scopes",
    "scratch_folder",
    "setting",
    "shorten",
    "sync_file",
    "term_of",
    "terms_of",
    "time_left",
    "unknown_name",
    "unpacked",
    "user_for",
    "without_blobs",
    "without_controls",
    "write_atomically",
]
