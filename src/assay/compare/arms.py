"""The arms of a comparison: naming one, and having a model write each passage until it is whole and of fit length."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from string import Template

from assay.compare.pairs import (
    SIDES,
    Pair,
    Rows,
    Side,
    count_words,
    join,
    lengths_match,
    name_of,
    read_arm,
    read_text,
    require_same_ids,
)
from assay.compare.writing import Floor, floor_of
from assay.core.case import Case
from assay.core.data import load_toml
from assay.core.errors import InputError
from assay.core.jsontext import Json, digest
from assay.guard.asking import messages_of
from assay.guard.policy import PolicyLike, resolve_policy
from assay.models.async_bridge import at_once
from assay.models.chat import ChatModel, ModelLike, as_chat_model
from assay.models.endpoint import Endpoint
from assay.models.errors import ModelError
from assay.models.replies import Message, Reply
from assay.models.reply_cache import NO_REPLY, ReplyCache
from assay.text.reasoning import separate_reasoning

ATTEMPTS = 3

_UNJUDGED = ("no_prose", "not_english")
"""The floor cannot judge code or another language, so no second attempt would clear it."""

MODEL = "model:"

_SYSTEM_PROMPTS = (".txt", ".md")
_KEYS = ("system", "briefs", "model")


@dataclass(frozen=True)
class Arm:
    """A model and what it is told. The prompt at place n in the set gets brief n, in rotation, after `system`."""

    model: ModelLike
    _: KW_ONLY
    system: str = ""
    briefs: Sequence[str] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.system, str):
            raise InputError("an arm's `system` must be a text")
        if not isinstance(self.briefs, list | tuple) or not all(isinstance(brief, str) for brief in self.briefs):
            raise InputError("an arm's `briefs` must be a list of texts")


def is_writing(case: Case) -> bool:
    """Whether the case holds nothing by which a check could say what is right."""
    return case.reference is None and case.sources is None and case.tools is None and case.tool_calls is None


def _messages(arm: Arm, prompt: Case, place: int, notes: Sequence[str]) -> list[Message]:
    brief = arm.briefs[place % len(arm.briefs)] if arm.briefs else ""
    *messages, asked = messages_of(prompt)
    if system := "\n\n".join(filter(None, (arm.system, brief))):
        messages = [{"role": "system", "content": system}, *(turn for turn in messages if turn["role"] != "system")]
    return [*messages, {"role": "user", "content": "\n\n".join(filter(None, (asked["content"], " ".join(notes))))}]


def _without_reasoning(reply: Reply) -> Reply:
    text = separate_reasoning(reply.text).answer.strip()
    is_empty = reply.ok and not text and not reply.tool_calls
    return reply.model_copy(update={"text": text, "status": "empty" if is_empty else reply.status})


@dataclass(frozen=True)
class _PassageDraft:
    reply: Reply
    rules: list[str]
    """The rules of the floor that it breaks."""
    gap: int
    """In words, from the other arm's passage; 0 where they match."""

    @property
    def shortfall(self) -> tuple[bool, bool, int, int]:
        return not (self.reply.text or self.reply.ok), not self.reply.ok, len(self.rules), self.gap

    @property
    def needs_another(self) -> bool:
        return not self.reply.ok or self.gap > 0 or any(rule not in _UNJUDGED for rule in self.rules)

    def notes(self, words: int | None) -> list[str]:
        """A model that samples greedily would write the same passage again, unless it is told what was wrong."""
        requests = load_toml(__file__, "requests.toml")
        advice, write = requests["advice"], requests["write"]
        notes = [advice[rule] for rule in self.rules if rule in advice]
        if words is not None:
            return [*notes, Template(write["length"]).substitute(words=words)]
        return [*notes, write["cut_off"]] if self.reply.status == "cut_off" else notes


@dataclass
class _Writer:
    arms: Mapping[Side, Arm]
    floor: Floor | None
    attempts: int
    seed: int
    replies: ReplyCache
    models: dict[Side, ChatModel] = field(init=False)
    stopped: str | None = None

    def __post_init__(self) -> None:
        self.models = {side: as_chat_model(arm.model) for side, arm in self.arms.items()}

    def write(self, side: Side, prompt: Case, place: int, other: Case | None) -> Case:
        """The best of the drafts. An answer that a check can judge gets one attempt, as it would in service."""
        floor = self.floor if is_writing(prompt) else None
        words = count_words(other.answer or "") or None if other and floor else None
        drafts: list[_PassageDraft] = []
        while not drafts or (floor and drafts[-1].needs_another and len(drafts) < self.attempts):
            messages = _messages(self.arms[side], prompt, place, drafts[-1].notes(words) if drafts else ())
            reply = self._ask(side, prompt, messages, len(drafts))
            written = count_words(reply.text)
            gap = 0 if words is None or lengths_match(words, written) else abs(words - written)
            drafts.append(_PassageDraft(reply, floor(reply.text) if floor else [], gap))
        best = min(drafts, key=lambda draft: draft.shortfall).reply
        extra = prompt.extra | {"attempts": len(drafts), "reply_status": best.status}
        return Case(**prompt.to_dict() | {"answer": best.text, "tool_calls": best.tool_calls, "extra": extra})

    def _ask(self, side: Side, prompt: Case, messages: list[Message], attempt: int) -> Reply:
        model = self.models[side]
        if self.stopped is None:
            seed = int(digest([self.seed, model.settings.seed, prompt.id, attempt])[:7], 16)
            reply = self.replies.ask(
                model, messages, purpose=side, question=prompt.question or "", seed=seed, tools=prompt.tools
            )
            if reply.status not in NO_REPLY:
                return _without_reasoning(reply)
            self.stopped = f"the {side} arm, on `{prompt.id}`: {self.replies.failure(model, reply)}"
        raise ModelError(self.stopped)


def _with_references(prompts: Sequence[Case], frozen: Mapping[str, Case]) -> list[Case]:
    """A frozen arm that does not fit the prompts is refused here, before any reply is paid for."""
    references = {pair.id: pair.old.reference for pair in join({str(one.id): one for one in prompts}, frozen)}
    return [prompt.model_copy(update={"reference": references[str(prompt.id)]}) for prompt in prompts]


def write_arms(
    arms: Mapping[Side, Arm | Rows],
    prompts: Sequence[Case],
    *,
    policy: PolicyLike,
    attempts: int,
    seed: int,
    replies: ReplyCache,
    columns: Mapping[str, str] | None = None,
) -> list[Pair]:
    if attempts < 1:
        raise InputError(f"`attempts` must be at least 1, not {attempts}")
    answers: dict[Side, dict[str, Case]] = {side: {} for side in SIDES}
    for side, arm in arms.items():
        if not isinstance(arm, Arm):
            answers[side] = read_arm(arm, side, columns)
            ids = [str(prompt.id) for prompt in prompts]
            require_same_ids(("the prompt set", ids), (name_of(arm, f"the {side} arm"), answers[side]))
            prompts = _with_references(prompts, answers[side])
    floor = floor_of(resolve_policy(policy)) if attempts > 1 and any(map(is_writing, prompts)) else None
    writer = _Writer({side: arm for side, arm in arms.items() if isinstance(arm, Arm)}, floor, attempts, seed, replies)

    def write_pair(place: int) -> None:
        prompt, id = prompts[place], str(prompts[place].id)
        for side in writer.arms:  # the old arm is the control, so it is the new one that must match its length
            answers[side][id] = writer.write(side, prompt, place, answers["new" if side == "old" else "old"].get(id))

    in_flight = min((model.settings.concurrency for model in writer.models.values()), default=1)
    at_once(write_pair, range(len(prompts)), in_flight)
    return join(answers["old"], answers["new"])


def is_recipe(name: str) -> bool:
    return name.startswith(MODEL) or Path(name).suffix.lower() in (*_SYSTEM_PROMPTS, ".toml")


def merged_model_settings(common: Mapping[str, Json], own: Mapping[str, Json]) -> dict[str, Json]:
    """A model's `own` settings in place of the `common` ones. A key goes only to the server that it was named for."""
    table = dict(common)
    if own.get("base_url") not in (None, table.get("base_url")):
        table.pop("api_key_env", None)
    return table | {key: value for key, value in own.items() if value is not None}


def endpoint(common: Mapping[str, Json], own: Mapping[str, Json]) -> Endpoint:
    table = merged_model_settings(common, own)
    if not (table.get("name") and table.get("base_url")):
        raise InputError("a chat model needs both --model NAME and --base-url URL; there is no default endpoint")
    return Endpoint(**table)


def _recipe_table(name: str) -> dict[str, Json]:
    if name.startswith(MODEL):
        return {"model": name.removeprefix(MODEL)}
    text = read_text(name)
    if Path(name).suffix.lower() in _SYSTEM_PROMPTS:
        return {"system": text.strip()}
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{name}: {error}") from None


def read_recipe(name: str, common: Mapping[str, Json]) -> Arm:
    """`common` is the `[model]` table that serves where the arm has none of its own."""
    table = _recipe_table(name)
    try:
        if unknown := [key for key in table if key not in _KEYS]:
            raise InputError(f"unknown key `{unknown[0]}`. An arm has: {', '.join(_KEYS)}")
        model = table.pop("model", {})
        return Arm(endpoint(common, model if isinstance(model, dict) else {"name": model}), **table)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
