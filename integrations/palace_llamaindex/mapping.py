"""LlamaIndex's users and messages, in Palace's terms."""

from collections.abc import Iterable

from llama_index.core.llms import ChatMessage

from palace_core import Caller, Conversation, Message, Palace
from palace_core.plugin import user_for


def conversation_for(
    palace: Palace,
    user_id: object,
    project: str | None,
    agent: str | None = None,
    session_id: str | None = None,
) -> Conversation:
    user = user_for(palace, user_id)
    caller = Caller(host="llamaindex", user=user, project=project, agent=agent, session=session_id)
    conversation = palace.conversation(caller)
    _ = conversation.palace  # an unusable name raises here, rather than silently keeping nothing
    return conversation


def spoken(messages: Iterable[ChatMessage]) -> list[Message]:
    return [Message(message.role.value, _words(message)) for message in messages]


def _words(message: ChatMessage) -> str:
    text = message.content or ""
    if message.role == "assistant" and text.startswith("Thought:"):
        # ReActAgent puts its reasoning and its tools' output in the same message as its answer.
        return text.rpartition("\nAnswer: ")[2]
    return text
