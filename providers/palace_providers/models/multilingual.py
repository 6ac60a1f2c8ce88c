"""Moves a store to a multilingual model, once a real share of its text is not English."""

import logging
import re
from collections.abc import Callable

from palace_core import Memory, Palace
from palace_core.plugin import Config, SettingsTable, System, Work, hookimpl, language_of, setting
from palace_providers.models.profiles import MULTILINGUAL, Profile

_ENOUGH = ((2, 0.5), (4, 0.2), (7, 0.03))
"""So many texts in other languages, if they are this share of all."""
_HORIZON = 2000
"""Texts. Older ones fade, so that a long English past does not outweigh the present."""
_READ = 600
_PER_SIGN = 150
"""Characters, in which prose has a function word at the very least."""
_REASON = "much of this store is not in English"

_CODE = r"(?ms)^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)|^.*?(?:[{}=<>_\\|]|\w\().*?$"
_SEGMENT = r"[^\n:.!?\"“”«»]+"


class Options(SettingsTable):
    """The table `[multilingual]`."""

    model: str = setting(
        MULTILINGUAL,
        'The model for a store that is not in English, while embedding_model is unset, or "none".',
    )


class Multilingual(System):
    """Notices when much of the store is not in English, and moves it to a multilingual model."""

    name = "multilingual"
    order = 5
    batch_size = 2000

    def __init__(self, model: str) -> None:
        self._model = model

    def run(self, palace: Palace, work: Work) -> None:
        models, state = palace.state("models"), palace.state(self.name)
        if "default" in models:
            return
        texts, foreign = before = state.get("counts", [0, 0])
        for verdict in (is_foreign_prose(each.text) for each in work.stored if _is_the_users(each)):
            if verdict is not None:
                kept = 1 - (texts >= _HORIZON) / _HORIZON
                texts, foreign = texts * kept + 1, foreign * kept + verdict
        if [texts, foreign] == before:
            return
        is_time = any(foreign >= least and foreign > share * texts for least, share in _ENOUGH)
        with work.commit():
            state["counts"] = [texts, foreign]
            if is_time:
                models["default"] = {"name": self._model, "reason": _REASON}
        if is_time and not work.dry_run:
            logging.getLogger("palace").warning(
                "Palace is moving to the model %s, as %s. Recall works meanwhile.",
                *(self._model, _REASON),
            )


def _is_the_users(memory: Memory) -> bool:
    """An assistant may have been asked to translate, and a system only repeats."""
    return memory.searchable and memory.actor != "system" and memory.speaker != "assistant"


def is_foreign_prose(text: str) -> bool | None:
    """None if it has too little prose to tell. What is quoted after English words is English."""
    prose = re.sub(_CODE, "", text[:_READ])
    letters = sum(map(str.isalpha, prose))
    if letters < 0.5 * len(prose) or (len(prose.split()) < 3 and _other_letters(prose) < 5):
        return None
    if not _is_another_language(prose):
        return None if language_of(prose) else False
    opening = next(iter(re.findall(_SEGMENT, prose)), "")
    is_english = opening.isascii() and len(opening.split()) >= 3 and not language_of(opening)
    return not (is_english and re.match(r'\s*[:"“«]', prose.partition(opening)[2]))


def _is_another_language(prose: str) -> bool:
    if not prose.isascii() and _other_letters(prose) > 0.25 * sum(map(str.isalpha, prose)):
        return True
    language = language_of(prose)
    return language is not None and language.evidence >= max(1, len(prose) / _PER_SIGN)


def _other_letters(text: str) -> int:
    return sum(map(str.isalpha, re.findall(r"[^\0-\x7f]", text)))


@hookimpl
def register_settings(register: Callable[[str, type], None]) -> None:
    register("multilingual", Options)


@hookimpl
def register_systems(register: Callable[[System], None], config: Config) -> None:
    model = config.table("multilingual", Options).model
    # Whoever has adjusted the default model has chosen it.
    is_chosen = config.is_set("embedding_model") or config.table("embedding", Profile) != Profile()
    if not is_chosen and model.lower() != "none":
        register(Multilingual(model))
