"""The `Advisor` that is a language model."""

from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

from resthound.llm.chat import Answer, Chat, Question
from resthound.llm.dependencies import DependencyStudy
from resthound.llm.operations import data_question, refining_question, rules_question
from resthound.model.advice import Advice, Refusal, Subject
from resthound.model.api import Api

_MOST_TAKEN = 12  # rules or items from one reply, since a server may ignore the schema's bounds


@dataclass(frozen=True, slots=True)
class ModelAdvisor:
    """With `cached_only` it answers at once or not at all, and contacts nobody."""

    chat: Chat
    api: Api
    today: date
    context: int  # tokens; as many characters take about a third of them, which leaves the rest for the reply
    cached_only: bool = False
    temperature: float = 0  # for values; dependencies and rules have one right answer

    async def dependencies(self, subjects: Sequence[Subject]) -> AsyncIterator[Mapping[str, Advice]]:
        study = DependencyStudy(self.api, subjects, self.context)
        for question in study.questions():
            if answer := await self._ask(question):
                study.learn(answer)
                yield {key: Advice(dependencies=supplies) for key, supplies in study.supplies().items()}
            elif self.cached_only or self.chat.given_up:
                return

    async def rules(self, subject: Subject) -> Advice | None:
        answer = await self._ask(rules_question(subject, self.context))
        return Advice(rules=answer.rules[:_MOST_TAKEN]) if answer else None

    async def data(self, subject: Subject, rules: Sequence[str]) -> Advice | None:
        answer = await self._ask(data_question(subject, rules, self.today, self.context, self.temperature))
        return Advice(valid=answer.valid[:_MOST_TAKEN], invalid=answer.invalid[:_MOST_TAKEN]) if answer else None

    async def refine(self, subject: Subject, attempt: int, refusals: Sequence[Refusal]) -> Advice | None:
        question = refining_question(subject, attempt, refusals, self.today, self.context, self.temperature)
        answer = await self._ask(question)
        return Advice(rules=answer.rules[:_MOST_TAKEN], valid=answer.valid[:_MOST_TAKEN]) if answer else None

    async def _ask(self, question: Question[Answer]) -> Answer | None:
        question = replace(question, longest=min(question.longest, self.context // 2))
        return self.chat.recall(question) if self.cached_only else await self.chat.ask(question)
