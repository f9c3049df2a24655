"""The campaign options, as the command line gave them."""

from dataclasses import dataclass

LEARN_CASES = 100  # how many `learn` takes when it is given no file


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """Those that `resume` takes too."""

    output: str | None = None
    models: tuple[str, ...] | None = None
    budget: float | None = None
    yes: bool = False
    detach: bool = False
    dry_run: bool = False
    as_json: bool = False
    figure: str | None = None


@dataclass(frozen=True, kw_only=True)
class CampaignOptions(RunOptions):
    property_name: str = "logp"
    runs: int = 1
    packs: tuple[int, ...] | None = None
    protocol: str = "full"
    strategy: str | None = None
    reviewers: tuple[str, ...] | None = None
    fresh: bool = False
    repredict: bool = False
    folds: int = 5
    rounds: int = 1
    seed: int = 0
