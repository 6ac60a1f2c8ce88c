"""Chat models behind OpenAI's Chat Completions API and Anthropic's Messages API."""

from collections.abc import Callable
from functools import partial

from palace_core.plugin import BadReplyError, ChatModel, Config, hookimpl
from palace_providers.json_fields import tables
from palace_providers.models.api import Api, Endpoint


class _HttpModel(ChatModel):
    def __init__(self, config: Config, vendor: str, model: str) -> None:
        self._endpoint = Endpoint(config, "chat_api", vendor, model)
        self.name = self._endpoint.name


class _Completions(_HttpModel):
    _limit = "max_tokens"

    def complete(self, instructions: str, prompt: str, max_tokens: int) -> str:
        reply = self._endpoint.post(
            "/chat/completions",
            messages=[
                {"role": "system", "content": instructions},
                {"role": "user", "content": prompt},
            ],
            **{self._limit: max_tokens},
        )
        match reply:
            case {"choices": [{"finish_reason": "length"}, *_]}:
                raise BadReplyError(f"Its reply was cut off at {max_tokens} tokens.")
            case {"choices": [{"finish_reason": "content_filter"}, *_]}:
                raise BadReplyError("It refused.")
            case {"choices": [{"message": {"refusal": str(refusal)}}, *_]} if refusal:
                raise BadReplyError("It refused.")
            case {"choices": [{"message": {"content": str(text)}} as choice, *_]}:
                if choice.get("finish_reason") in ("stop", None):
                    return _without_thoughts(text)
        raise BadReplyError("Its reply held no finished text.")


class _OpenAi(_Completions):
    _limit = "max_completion_tokens"  # its reasoning models refuse the older name


class _Anthropic(_HttpModel):
    def complete(self, instructions: str, prompt: str, max_tokens: int) -> str:
        reply = self._endpoint.post(
            "/v1/messages",
            {"anthropic-version": "2026-10-21"},
            system=instructions,
            messages=[{"role": "user", "content": prompt}],
            max_tokens=max_tokens,
        )
        match reply:
            case {"stop_reason": "max_tokens" | "model_context_window_exceeded" as reason}:
                raise BadReplyError(f"Its reply was cut off ({reason}).")
            case {"stop_reason": "refusal"}:
                raise BadReplyError("It refused.")
            case {"stop_reason": "end_turn" | "stop_sequence", "content": list(blocks)}:
                written = (
                    each.get("text") for each in tables(blocks) if each.get("type") == "text"
                )
                return "".join(text for text in written if isinstance(text, str))
        raise BadReplyError("Its reply held no finished text.")


def _without_thoughts(text: str) -> str:
    """Some local servers leave a model's reasoning in front of its answer."""
    has_thoughts = "</think>" in text or text.lstrip().startswith("<think>")
    return text.partition("</think>")[2].lstrip() if has_thoughts else text


_PROVIDERS: dict[str, Callable[[Config, str, str], ChatModel]] = {
    "anthropic": _Anthropic,
    "lmstudio": _Completions,
    "ollama": _Completions,
    "openai": _OpenAi,
}


@hookimpl
def register_settings(register: Callable[[str, type], None]) -> None:
    register("chat_api", Api)


@hookimpl
def register_chat_models(
    register: Callable[[str, Callable[[str], ChatModel]], None], config: Config
) -> None:
    for vendor, kind in _PROVIDERS.items():
        register(vendor, partial(kind, config, vendor))
