"""The `schema` check: the answer is JSON, in a code fence or not, that fits the policy's JSON Schema."""

import json
import re

from pydantic import field_validator

from assay.core.case import Case
from assay.core.check import Check, Context, Outcome, Part
from assay.core.jsontext import Json, plain, read_json
from assay.core.verdict import Finding, Span, Status
from assay.text.markup import fences

_PRESENTS = re.compile(r"(?i)\b(?:here|below|follow(?:s|ing)|json|output|results?|response|answer|data|object)\b")


class Schema(Check):
    name = "schema"
    version = "2"
    scope = "final_answer"

    json_schema: dict[str, Json] | None = None
    """A table, or the schema's JSON as text."""
    admit: bool = False
    """Whether fitting the schema is enough to admit an answer."""

    @field_validator("json_schema", mode="before")
    @classmethod
    def _read_schema(cls, given: object) -> Json:
        if given is None:
            return None
        from assay.core.json_schema import UnusableSchemaError, require_valid

        schema = read_json(given) if isinstance(given, str) else plain(given)
        try:
            require_valid(schema)
        except UnusableSchemaError as error:
            raise ValueError(f"the schema {error}") from None
        return schema

    @property
    def admits(self) -> Part | None:
        return "text" if self.admit else None

    def run(self, case: Case, context: Context) -> Outcome | None:
        if self.json_schema is None or case.answer is None:
            return None
        (start, end), outer = _json_span(case.answer)
        try:
            value = read_json(case.answer[start:end])
        except json.JSONDecodeError as error:
            span = (start + error.pos, min(start + error.pos + 1, end))
            return Outcome([self._finding("fail", "invalid_json", f"The answer is not JSON: {error.msg}.", span=span)])
        except ValueError as error:
            return Outcome([self._finding("fail", "invalid_json", f"The answer is not JSON: {error}.")])
        findings = self._faults(value, context) or [self._finding("pass", "fits_schema", "The answer fits the schema.")]
        if self.admit and _says_more(case.answer[: outer[0]] + "\n" + case.answer[outer[1] :]):
            findings.append(self._finding("undecided", "unchecked_text", "The text around the JSON makes a claim."))
        return Outcome(findings)

    def _faults(self, value: Json, context: Context) -> list[Finding]:
        """Where the schema cannot be applied this raises, so that no other check can admit the answer."""
        from assay.core.json_schema import UnusableSchemaError, faults

        try:
            found = faults(value, self.json_schema, context)
        except UnusableSchemaError as error:
            raise UnusableSchemaError(f"the schema {error}") from None
        return [
            self._finding("fail", "schema_violation", f"At {path or 'the top level'}: {cause}.", path=path)
            for path, cause in found
        ]

    def _finding(
        self, status: Status, code: str, message: str, *, span: Span | None = None, path: str | None = None
    ) -> Finding:
        return Finding(check=self.name, status=status, code=code, exact=True, message=message, span=span, path=path)


def _json_span(answer: str) -> tuple[Span, Span]:
    """The inside and outside of the answer's one code fence, or else all of it. Of two, neither is chosen."""
    found, whole = list(fences(answer)), (int(answer.startswith("\ufeff")), len(answer))
    return (found[0].body, found[0].span) if len(found) == 1 else (whole, whole)


def _says_more(around: str) -> bool:
    """Whether there is more than a lead-in, such as "Here is the JSON:"."""
    lines = [line for line in around.removeprefix("\ufeff").splitlines() if line.strip()]
    if not lines:
        return False
    from assay.text.claims import claims

    text = "\n".join(lines)
    return not all(
        text[: claim.span[1] + 1].endswith(":") and _PRESENTS.search(claim.text) and not re.search(r"\d", claim.text)
        for claim in claims(text)
    )
