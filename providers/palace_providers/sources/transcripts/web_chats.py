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
_CLAUDE_ROLES = {"human": "user", "assistant": "assistant"}


class _Export(ChatSource):
    companions: tuple[str, ...]
    """The export's other files, which hold account details, or the same chats again."""

    @abstractmethod
    def is_chat(self, record: Record) -> bool: ...

    @abstractmethod
    def chat(self, record: Record, visit: Visit) -> Chat: ...

    def recognises(self, path: Path, head: bytes) -> bool:
        if path.name == "conversations.json" and head.strip() == b"[]":
            return True
        return any(map(self.is_chat, first_objects(path, head))) or self._is_companion(path)

    def chats(self, path: Path, visit: Visit) -> Iterator[Chat]:
        if self._is_companion(path):
            visit.left_out["other file of an export"] += 1
            return
        for record in objects(path, visit, self.is_chat):
            yield self.chat(record, visit)

    def _is_companion(self, path: Path) -> bool:
        beside = path.parent.glob("conversations*.json") if path.name in self.companions else ()
        return any(self.is_chat(record) for each in beside for record in first_objects(each, b"{"))


class ChatGpt(_Export):
    """ChatGPT's export. Of an edited conversation, the branch that its user was last on."""

    name = "chatgpt"
    companions = (
        "chat.html",
        "export_manifest.json",
        "group_chats.json",
        "message_feedback.json",
        "model_comparisons.json",
        "shared_conversations.json",
        "user.json",
        "user_settings.json",
    )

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
    """Claude.ai's export, with the text of attachments."""

    name = "claude-ai"
    companions = ("users.json", "projects.json")

    def is_chat(self, record: Record) -> bool:
        messages = record.get("chat_messages")
        is_its = "uuid" in record or any("sender" in each for each in tables(messages))
        return isinstance(messages, list) and is_its

    def chat(self, record: Record, visit: Visit) -> Chat:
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


def _said(message: Record) -> list[str]:
    """The words, then each attached text. `text` has placeholders where `content` has tools."""
    words = "\n\n".join(texts(message.get("content") or message.get("text")))
    attached = [
        f"Attached {string(each, 'file_name') or 'text'}:\n\n{text}"
        for each in tables(message, "attachments")
        if (text := string(each, "extracted_content").strip())
    ]
    return [words, *attached] if words else attached
