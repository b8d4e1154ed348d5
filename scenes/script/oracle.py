"""Holding a script to the user's own reference. Without one, no frame is confirmed."""

from collections.abc import Mapping

from simloupe.scenes.oracle import Evidence, Expectation, Law, Oracle, OutOfReachError, Reference
from simloupe.scenes.script.parameters import NamedScript, RecordedScript
from simloupe.scenes.script.reference import UsersReference


class ScriptOracle(Oracle[RecordedScript]):
    """Checks a script's frames. The answers come from `--reference`, or else from a class that the user has named."""

    expects_infinities = True

    def __init__(self, parameters: RecordedScript, reference: Reference | None = None) -> None:
        super().__init__(parameters)
        own = parameters.script if parameters.brings_a_reference else ""
        self._answers = UsersReference(reference, own, parameters.values) if reference or own else None

    def expect(self, evidence: Evidence) -> Mapping[str, Expectation]:
        (channel,) = evidence.values
        try:
            if self._answers:
                return self._answers.expect(evidence, self.parameters.shape_of(channel))
            lacking = "; ".join(filter(None, ["there is no --reference to check against", self._provenance()]))
        except OutOfReachError as error:
            lacking = str(error)
        raise OutOfReachError(evidence.context.get("fault") or lacking)

    def seconds_for_a_cell(self, tier: str) -> float:
        return 0.0  # the reference gives whole frames anyway

    def laws(self, evidence: Evidence) -> list[Law]:
        return [Law("the count of fields found not finite", 1, 0)] if evidence.context.get("fault") else []

    def caveat(self, tier: str, channel: str) -> str:
        if not (answers := self._answers):
            return ""
        scope = f"only {channel} is held to {answers.name}" + ", from the state of the frame before" * answers.by_steps
        return "; ".join(filter(None, [scope, self._provenance()]))

    def _provenance(self) -> str:
        return "" if isinstance(self.parameters, NamedScript) else self.parameters.provenance()
