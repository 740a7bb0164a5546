"""Which of a Marian model's languages a user means."""

from dataclasses import dataclass

from nmt_model.errors import ModelError
from nmt_model.importers.family import Direction
from nmt_model.language_codes import canonical, closeness, closest, parse, recognize

_MOST_LISTED = 40


@dataclass(frozen=True)
class MarianLanguages:
    """A side is declared as a language, as several (`es+fr`), as a group (`roa`) or not at all."""

    name: str
    source: str
    target: str
    tags: list[str]  # of `>>spa<<` and the like, one for each target
    listed: list[str]  # by the model card, for both sides together

    def direction(self, source: str | None, target: str | None) -> Direction:
        source = self._choose("source", source, self.source, self.target)
        wanted = target or _single(self.target)
        if wanted and (tag := self._tag(wanted)):
            return Direction(source, str(parse(tag)), f">>{tag}<<")
        # Some models with one target have a stray tag from their training data.
        if self.tags and not (wanted and _single(self.target) and closeness(self.target, wanted)):
            raise self._refusal("target", target, sorted(self.tags))
        return Direction(source, self._choose("target", target, self.target, self.source))

    def _tag(self, wanted: str) -> str | None:
        language = parse(wanted)

        def fit(tag: str) -> tuple[bool, ...]:
            """For Chinese `cmn_Hans` before `cmn`, which marked text in no known script."""
            found = parse(tag)
            has_script = found.likely_script == language.likely_script
            return has_script, found.region == language.region, bool(found.script)

        return max((tag for tag in self.tags if closeness(tag, wanted)), key=fit, default=None)

    def _choose(self, side: str, wanted: str | None, declared: str, opposite: str) -> str:
        own = [code for code in declared.split("+") if recognize(code)]
        if len(own) == 1 and (not wanted or closeness(own[0], wanted)):
            return canonical(own[0])
        # The card also has the members of a group, or of a language such as Serbo-Croatian.
        offered = own + [
            code for code in self.listed if code not in own and not closeness(code, opposite)
        ]
        if wanted and (not offered or closest([*offered, declared], wanted)):
            return wanted
        raise self._refusal(side, wanted, offered)

    def _refusal(self, side: str, wanted: str | None, offered: list[str]) -> ModelError:
        if not offered:
            return ModelError(f"{self.name} does not name its {side} language; give --{side}")
        names = ", ".join(offered[:_MOST_LISTED]) + ", ..." * (len(offered) > _MOST_LISTED)
        word = "from" if side == "source" else "into"
        problem = f", but not {word} {wanted}" if wanted else f"; choose one with --{side}"
        return ModelError(f"{self.name} translates {word} {names}{problem}")


def _single(declared: str) -> str | None:
    return declared if recognize(declared) else None
