"""What a comparison sets beside the run. Side A is the run itself, and side B is the same scene with some changes."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from simloupe.scenes.settings.parsing import flattened

Mode = Literal["off", "beside", "split", "difference"]
_OTHER_TIER = {"exact": "fast", "fast": "exact"}


class ComparisonSetup(BaseModel):
    """A plain value: `model_dump(exclude_defaults=True)` is a TOML table, and `model_validate` reads one."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    mode: Mode = "off"
    tier: Literal["auto", "exact", "fast"] = "auto"  # B's; "auto" is A's if there are settings, or else the other one
    settings: dict[str, Any] = {}  # in which B differs, as for `--set`
    since: int = Field(default=0, ge=0)  # where only the tier differs, the frame at which B takes over A's state

    @field_validator("settings")
    @classmethod
    def _keys_are_dotted(cls, settings: dict[str, Any]) -> dict[str, Any]:
        return dict(flattened(settings))

    def changed(self, **values: Any) -> "ComparisonSetup":
        return self.model_validate({**dict(self), **values})

    def tier_beside(self, tier: str) -> str:
        """B's tier, given A's."""
        return self.tier if self.tier != "auto" else tier if self.settings else _OTHER_TIER[tier]
