"""The account exports of ChatGPT and Claude.ai. Both call their file `conversations.json`."""

import re
from abc import abstractmethod
from collections.abc import Iterator
from pathlib import Path

from palace_core import Caller
from palace_core.plugin import Chat, ChatSource, LoggedMessage, Visit
from palace_providers.json_fields import (
    Record,
    blocks,
    lookup,
    moment,
    string,
    table,
    tables,
    texts,
)
from palace_providers.json_files import first_objects, objects
from palace_providers.sources.transcripts.messages import ancestry, is_left_out

_ENTITY = re.compile('\ue200entity\ue202\\["[^"]*", ?"([^"]*)"[^\ue200\ue201]*\ue201')
_CITATION = re.compile(" ?\ue200[^\ue200\ue201]*\ue201|[\ue203\ue204\ue206]")
_EXPORTED = re.compile(
    r"^(?:(?:projects|memories|design_chats|textdocs)/)?[^/]+\.(?:json|html|dat)$"
    r"|^(?:file[-_]\w{16}|user-\w{16}|dalle-generations/|[0-9a-f]{8}(?:-[0-9a-f]{4}){3})"
)
_ACCOUNT_RECORDS = (
    {"login_events"},
    {"uuid", "email_address", "verified_phone_number"},
    {"uuid", "prompt_template", "docs"},
    {"data_files", "total_files", "instructions"},
)
_SECTION = re.compile(r"\n\n(?=#+ |\*\*[^*\n]+\*\*\n)")
_CLAUDE_ROLES = {"human": "user", "assistant": "assistant"}


class _Export(ChatSource):
    companions: tuple[str, ...]
    """Beside the chats, any of these shows that a folder is an export."""

    @abstractmethod
    def is_chat(self, record: Record) -> bool: ...

    @abstractmethod
    def chat(self, record: Record, visit: Visit) -> Chat: ...

    def recognises(self, path: Path, head: bytes) -> bool:
        if path.name == "conversations.json" and head.strip() == b"[]":
            return True
        return self._has_chats(path, head) or self._is_companion(path)

    def chats(self, path: Path, visit: Visit) -> Iterator[Chat]:
        if self._is_companion(path) and not self._has_chats(path):
            visit.left_out["other file of an export"] += 1
            return
        for record in objects(path, visit, self.is_chat):
            yield self.chat(record, visit)

    def _has_chats(self, path: Path, head: bytes = b"") -> bool:
        return any(map(self.is_chat, first_objects(path, head)))

    def _is_companion(self, path: Path) -> bool:
        """It holds account details, attachments, or the same chats again.

        Exports keep gaining files, so those are known by their kind. Notes beside them are not.
        """
        return not path.name.startswith("conversations") and any(
            _EXPORTED.search(path.relative_to(folder).as_posix())
            and any((folder / name).exists() for name in self.companions)
            and any(map(self._has_chats, folder.glob("conversations*.json")))
            for folder in path.parents[:4]
        )


class ChatGpt(_Export):
    """ChatGPT's export. Of an edited conversation, the branch that its user was last on."""

    name = "chatgpt"
    companions = ("user.json", "chat.html", "export_manifest.json", "message_feedback.json")

    def is_chat(self, record: Record) -> bool:
        nodes = tables(list(table(record, "mapping").values()))
        return any("message" in node and node.keys() & {"parent", "children"} for node in nodes)

    def chat(self, record: Record, visit: Visit) -> Chat:
        nodes = {id: table(node) for id, node in record["mapping"].items()}
        found = {id: table(node, "message") for id, node in nodes.items()}
        parents = {id: string(node, "parent") for id, node in nodes.items()}
        if (leaf := string(record, "current_node")) not in nodes:
            inner = set(parents.values())
            leaves = [id for id in reversed(nodes) if id not in inner]
            leaf = max(leaves, key=lambda id: _seconds(found[id].get("create_time")), default="")
        branch = [id for id in ancestry(parents, leaf) if found[id]]
        visit.left_out["abandoned branch"] += sum(map(bool, found.values())) - len(branch)
        at, messages = moment(record.get("create_time")), []
        for id in branch:
            at = moment(found[id].get("create_time")) or at
            role, text = string(found[id], "author", "role"), _words(found[id])
            if not is_left_out(visit, _reasons_to_skip(found[id], role) | {"no text": not text}):
                messages.append(LoggedMessage(role, text, at, id=id))
        session = string(record, "conversation_id") or string(record, "id")
        session = session or f"{record.get('create_time')}:{next(iter(nodes))}"
        return Chat(Caller(host=self.name, session=session), messages, string(record, "title"))


def _seconds(value: object) -> float:
    return at.timestamp() if (at := moment(value)) else 0


def _reasons_to_skip(message: Record, role: str) -> dict[str, object]:
    kind = string(message, "content", "content_type") or "text"
    return {
        "tool result": role == "tool",
        "system": role not in ("user", "assistant"),
        "hidden": lookup(message, "metadata", "is_visually_hidden_from_conversation"),
        "tool call": message.get("recipient") not in (None, "all"),
        kind: kind not in ("text", "multimodal_text"),
    }


def _words(message: Record) -> str:
    parts = blocks(lookup(message, "content", "parts"))
    spoken = [part for part in parts if part.get("content_type") in (None, "audio_transcription")]
    text = "\n\n".join(filter(None, (string(part, "text").strip() for part in spoken)))
    return _CITATION.sub("", _ENTITY.sub(r"\1", text)).strip()


class ClaudeAi(_Export):
    """Claude.ai's export, with the text of attachments, and what Claude remembered."""

    name = "claude-ai"
    companions = ("users.json", "projects.json", "memories.json", "login_history.json")

    def _is_companion(self, path: Path) -> bool:
        """An export in several zips has its account's files apart from its chats."""
        records = first_objects(path, b"")[:1]
        is_accounts = any(keys <= each.keys() for each in records for keys in _ACCOUNT_RECORDS)
        return is_accounts or super()._is_companion(path)

    def is_chat(self, record: Record) -> bool:
        if _is_memory(record):
            return True
        messages = record.get("chat_messages")
        is_its = "uuid" in record or any("sender" in each for each in tables(messages))
        return isinstance(messages, list) and is_its

    def chat(self, record: Record, visit: Visit) -> Chat:
        if _is_memory(record):
            caller = Caller(host=self.name, session="claude-ai:memory")
            return Chat(caller, list(_remembered(record)), "Claude's memory")
        listed = tables(record["chat_messages"])
        found = {string(each, "uuid") or str(n): each for n, each in enumerate(listed)}
        branch = list(found)
        parents = {id: string(each, "parent_message_uuid") for id, each in found.items()}
        if found.keys() & parents.values():
            leaf = string(record, "current_leaf_message_uuid")
            branch = ancestry(parents, leaf if leaf in found else branch[-1])
        visit.left_out["abandoned branch"] += len(found) - len(branch)
        at, messages = moment(record.get("created_at")), []
        for id in branch:
            at = moment(found[id].get("created_at")) or at
            role, said = _CLAUDE_ROLES.get(string(found[id], "sender")), _said(found[id])
            if role and said:
                messages += [LoggedMessage(role, text, at, id=id) for text in said]
            else:
                visit.left_out["no text" if role else "unknown"] += 1
        session = string(record, "uuid") or f"{at}:{next(iter(found), '')}"
        title = string(record, "name") or string(record, "title")
        return Chat(Caller(host=self.name, session=session), messages, title)


def _is_memory(record: Record) -> bool:
    kinds = record.keys() & {"conversations_memory", "project_memories", "memory_files"}
    return "conversations_memory" in kinds or bool(kinds and "account_uuid" in record)


def _remembered(record: Record) -> Iterator[LoggedMessage]:
    """A turn for each section. They are Claude's words, and not the user's."""
    summaries = [record.get("conversations_memory"), *table(record, "project_memories").values()]
    for each in [*({"content": text} for text in summaries), *tables(record, "memory_files")]:
        for section in _SECTION.split("\n\n".join(texts(each.get("content")))):
            yield LoggedMessage("assistant", section, moment(each.get("updated_at")), id="memory")


def _said(message: Record) -> list[str]:
    """The words, then each attached text. `text` has placeholders where `content` has tools."""
    words = "\n\n".join(texts(message.get("content") or message.get("text")))
    attached = [
        f"Attached {string(each, 'file_name') or 'text'}:\n\n{text}"
        for each in tables(message, "attachments")
        if (text := string(each, "extracted_content").strip())
    ]
    return [words, *attached] if words else attached
