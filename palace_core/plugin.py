"""The names that plugins build on, beside those in `palace_core`. Built-in ones use these too."""

from importlib import import_module
from typing import TYPE_CHECKING

from palace_core.agents.hosts import FileChange, Host, Installation, Plan
from palace_core.agents.lazy import LazyPalace
from palace_core.agents.projects import repository_of, run_git
from palace_core.agents.tools import DEFAULT_SET, ToolRegistrar
from palace_core.chat import CHAT_PROMPT_TOKENS, BadReplyError, ChatModel, lending
from palace_core.checks import unknown_name
from palace_core.clock import Deadline, hurried, time_left
from palace_core.context.quoting import quote, quote_name
from palace_core.context.sections import ContextRequest, Priority, PromptRequest, Section
from palace_core.context.tokens import count_tokens, shorten
from palace_core.embedding.vectors import Vectors
from palace_core.exiting import finished_before_exit
from palace_core.files import explained, make_private_folder, remove_folder, write_atomically
from palace_core.graph.records import owner_of
from palace_core.hookspecs import hookimpl
from palace_core.ingest.chats import Chat, LoggedMessage, Visit
from palace_core.ingest.reading import open_text, read_text
from palace_core.interfaces import (
    Batch,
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
from palace_core.loading import boundary
from palace_core.model import RECALLABLE, REMOTE_SOURCE, START, STATEMENT, STATES, Cursor
from palace_core.recall import bm25
from palace_core.recall.question import Question
from palace_core.recall.small_talk import is_small_talk
from palace_core.recall.terms import VERSION as TERMS_VERSION
from palace_core.recall.terms import query_terms, terms_of
from palace_core.remote import HIDDEN_FOLDER
from palace_core.settings import Config, find_home
from palace_core.store import Condition, Query, StaleCursorError, Store
from palace_core.store.sql import Dialect, SqlStore
from palace_core.tables import SettingsTable, Tunable, setting
from palace_core.transfer.archives import unpacked
from palace_core.upkeep.locks import awaited_lock
from palace_core.upkeep.repairs import Symptom
from palace_core.write.draft import Draft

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
    "CHAT_PROMPT_TOKENS",
    "DEFAULT_SET",
    "HIDDEN_FOLDER",
    "RECALLABLE",
    "REMOTE_SOURCE",
    "START",
    "STATEMENT",
    "STATES",
    "TERMS_VERSION",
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
    "Dialect",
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
    "SettingsTable",
    "Signal",
    "Site",
    "Source",
    "SqlStore",
    "StaleCursorError",
    "Store",
    "Symptom",
    "System",
    "TextSource",
    "ToolRegistrar",
    "Tunable",
    "Vectors",
    "Visit",
    "Work",
    "awaited_lock",
    "bm25",
    "boundary",
    "count_tokens",
    "explained",
    "find_home",
    "finished_before_exit",
    "hookimpl",
    "hurried",
    "is_small_talk",
    "lending",
    "make_private_folder",
    "open_text",
    "owner_of",
    "query_terms",
    "quote",
    "quote_name",
    "read_text",
    "remove_folder",
    "repository_of",
    "run_git",
    "setting",
    "shorten",
    "terms_of",
    "time_left",
    "unknown_name",
    "unpacked",
    "write_atomically",
]
