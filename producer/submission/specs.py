"""Checks the options against each other and the configuration, and drafts the campaign's spec."""

from collections.abc import Sequence
from pathlib import Path

from producer.files.output import check_output, check_writable
from producer.options import CampaignOptions, RunOptions
from shared.campaigns.spec import Kind, Spec
from shared.errors import InputError, SettingsError
from shared.method.voting import default_reviewers
from shared.settings.config import Config
from shared.settings.environment import Environment
from shared.settings.models import ModelSettings
from shared.versions import result_versions

_SCREEN_PACK = 8
_REVIEWED = ("reviewer", "panel")


def draft_spec(kind: Kind, options: CampaignOptions, config: Config, source: str | None) -> Spec:
    """Its snapshot and folds are filled in when the file is read."""
    paper = options.protocol == "paper"
    models = config.panel(options.models)
    if kind is Kind.LEARN and not models:
        raise SettingsError(
            f"`learn` needs language models, and {config.path} has none. Run `socrates init`."
        )
    packs = options.packs or (_SCREEN_PACK if kind is Kind.SCREEN and not paper else 1,)
    if len(packs) > 1 and kind not in (Kind.EVALUATE_REGRESSION, Kind.EVALUATE_RANKING):
        raise InputError("Only `evaluate` takes several sizes for --pack.")
    if paper and (packs != (1,) or options.strategy == "calibrated"):
        raise InputError(
            "--protocol paper asks one item a prompt and has no calibrated strategy. Drop one option."
        )
    strategy = options.strategy or (
        "calibrated" if not paper else "majority" if kind is Kind.COMPARE else "mean"
    )
    if not models and strategy not in ("calibrated", "mean") and options.strategy:
        raise SettingsError(f"--strategy {strategy} needs language models, and {config.path} has none.")
    return Spec(
        kind=kind,
        prop=config.property_named(options.property_name),
        snapshot="",
        models=models,
        runs=options.runs,
        packs=packs if models else packs[:1],
        attempts=config.attempts,
        paper_protocol=paper,
        fresh=options.fresh,
        strategy=strategy,
        reviewers=_reviewers(kind, strategy, options.reviewers, models),
        seed=options.seed,
        rounds=options.rounds,
        inputs=(absolute(source) or source,) if source else (),
        output=absolute(options.output),
        versions=result_versions(),
    )


def absolute(path: str | None) -> str | None:
    return None if path is None or path == "-" else str(Path(path).absolute())


def check_can_run(spec: Spec, options: RunOptions, environment: Environment, *, has_budget: bool) -> None:
    """Everything that would otherwise be found only after money was spent."""
    check_output(options.output, spec.inputs)
    if options.figure:
        if not options.figure.lower().endswith(".svg"):
            raise InputError("--figure writes SVG, so its name must end in .svg.")
        check_writable(options.figure, spec.inputs)
    if options.detach and environment.embedded:
        raise InputError("--detach needs workers that outlive this command. Run `socrates up` first.")
    for model in spec.panel:
        if has_budget and not model.priced:
            raise SettingsError(
                f"{model.name} has no price, so a budget cannot hold it. Set price_in and price_out "
                "in socrates.toml (0 for a free server)."
            )
        # In a cluster the keys are the workers' own.
        if environment.embedded and not options.dry_run and not model.has_key():
            raise SettingsError(
                f"{model.name} needs its key in {model.key_variables[0]}. Set it, or leave the model "
                "out with --models."
            )


def _reviewers(
    kind: Kind, strategy: str, chosen: Sequence[str] | None, models: Sequence[ModelSettings]
) -> dict[str, tuple[str, ...]]:
    if chosen is None:
        strategies = _REVIEWED if kind is Kind.EVALUATE_RANKING else {strategy}.intersection(_REVIEWED)
        providers = [(model.name, model.provider) for model in models]
        return {each: tuple(default_reviewers(each, providers)) for each in strategies if models}
    if strategy not in _REVIEWED or (strategy == "reviewer" and len(chosen) != 1):
        raise InputError(
            "--reviewers takes one model with --strategy reviewer, or several with --strategy panel."
        )
    if unknown := set(chosen).difference(model.name for model in models):
        raise InputError(f"The reviewer {min(unknown)!r} is not among this campaign's models.")
    return {strategy: tuple(chosen)}
