"""Runs the campaign commands from start to end. Each returns the exit code."""

import dataclasses
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec

from producer import launch
from producer.console import dollars, say
from producer.files.molecules import MoleculeFile
from producer.following.follow import follow
from producer.following.progress import ProgressDisplay
from producer.library import set_name_for
from producer.options import CampaignOptions, RunOptions
from producer.submission.molecules import store_molecules
from producer.submission.specs import absolute, check_can_run, draft_spec
from producer.submission.studies import store_study
from producer.workspace import Workspace
from shared.campaigns.record import NANO, State, to_nano
from shared.campaigns.spec import Kind, Screen, Spec
from shared.cases.case import Case
from shared.errors import InputError
from shared.settings.config import Config, read_config
from shared.store.campaigns import create_campaign, find_campaign, read_campaign, read_spec
from shared.store.lifecycle import delete_campaign, resume_campaign, seal_campaign

Store = Callable[[Workspace, int, ProgressDisplay], Spec]


def run_on_molecules(
    kind: Kind,
    path: str | None,
    read: Callable[[], MoleculeFile],
    options: CampaignOptions,
    config: Config,
    screen: Screen | None = None,
) -> int:
    draft = msgspec.structs.replace(draft_spec(kind, options, config, path), screen=screen)

    def store(workspace: Workspace, campaign_id: int, display: ProgressDisplay) -> Spec:
        def show_progress() -> None:
            display.show(read_campaign(workspace.database, campaign_id))

        file = read()
        for note in file.notes:
            say(note)
        return store_molecules(workspace.database, campaign_id, draft, file, options.repredict, show_progress)

    return _run(draft, path or "the command line", options, store)


def run_study(
    kind: Kind,
    path: str | None,
    read: Callable[[Spec], Sequence[Case]],
    options: CampaignOptions,
    count: int = 0,
) -> int:
    draft = draft_spec(kind, options, read_config(), path)
    # A set of its own, so that sharing these cases shares no others.
    set_name = path and f"{set_name_for(path)} (learned)"
    draft = msgspec.structs.replace(draft, new_set=set_name if kind is Kind.LEARN else None)

    def store(workspace: Workspace, campaign_id: int, _: ProgressDisplay) -> Spec:
        brought = [msgspec.structs.replace(case, set_name=set_name) for case in read(draft)] if path else None
        return store_study(workspace.database, campaign_id, draft, options, brought, count)

    return _run(draft, path or "the case library", options, store)


def _run(draft: Spec, source: str, options: RunOptions, store: Store) -> int:
    workspace = Workspace()
    database, embedded = workspace.database, workspace.environment.embedded
    check_can_run(draft, options, workspace.environment, has_budget=options.budget is not None)
    if embedded:
        launch.warm_up_local_stage()
    with workspace.turn_to_run(), ProgressDisplay() as display:
        name = "standard input" if source == "-" else Path(source).name
        campaign_id = create_campaign(database, draft.kind, name, embedded=embedded)
        workspace.announce_running(campaign_id)
        try:
            display.show(read_campaign(database, campaign_id))
            spec = store(workspace, campaign_id, display)
            budget = None if options.budget is None else to_nano(options.budget)
            seal_campaign(database, campaign_id, spec, approved=_agrees_to_pay(options), budget=budget)
        except BaseException:
            delete_campaign(database, campaign_id)
            raise
        return follow(workspace, campaign_id, spec, options, display, is_new=True)


def resume(name: str, options: RunOptions) -> int:
    workspace = Workspace()
    database = workspace.database
    campaign_id = find_campaign(database, name).id
    with workspace.turn_to_run(), ProgressDisplay() as display:
        campaign, stored = read_campaign(database, campaign_id), read_spec(database, campaign_id)
        spec = _with_current_settings(stored, read_config(), options)
        options = dataclasses.replace(options, output=options.output or spec.output)
        budget = campaign.budget if options.budget is None else to_nano(options.budget)
        if campaign.state is State.FINISHED and not any(
            tally.jobs_failed for tally in campaign.tallies.values()
        ):
            say(f"Campaign {campaign_id} has already finished.")
            check_can_run(
                msgspec.structs.replace(spec, models=()), options, workspace.environment, has_budget=False
            )
        else:
            if campaign.embedded and not workspace.environment.embedded and workspace.is_served(campaign):
                raise InputError(f"Campaign {campaign_id} is still running in another terminal.")
            check_can_run(spec, options, workspace.environment, has_budget=budget is not None)
            if campaign.cancelled:
                say(f"Campaign {campaign_id} was cancelled, and now goes on.")
            if budget is not None:
                say(
                    f"The budget is {dollars(budget / NANO)} in all, of which "
                    f"{dollars(campaign.charged / NANO)} is used."
                )
            workspace.announce_running(campaign_id)
            embedded = workspace.environment.embedded
            resume_campaign(
                database,
                campaign_id,
                spec,
                embedded=embedded,
                approved=_agrees_to_pay(options),
                budget=budget,
            )
        return follow(workspace, campaign_id, spec, options, display, is_new=False)


def _agrees_to_pay(options: RunOptions) -> bool:
    return not options.dry_run and (options.yes or options.budget is not None)


def _with_current_settings(spec: Spec, config: Config, options: RunOptions) -> Spec:
    """A model that socrates.toml no longer names keeps the settings that it had."""
    names = [model.name for model in spec.models]
    if unknown := set(options.models or ()).difference(names):
        raise InputError(
            f"This campaign has no model {min(unknown)!r}. Its models: {', '.join(names) or 'none'}."
        )
    models = tuple(config.models.get(model.name, model) for model in spec.models)
    for old, new in zip(spec.models, models, strict=True):
        if (old.model, old.host) != (new.model, new.host):
            say(
                f"{old.name} is now {new.model} at {new.host}. Its answers as {old.model} at "
                f"{old.host} are kept."
            )
    return msgspec.structs.replace(
        spec,
        models=models,
        left_out=tuple(name for name in names if name not in options.models)
        if options.models
        else spec.left_out,
        attempts=config.attempts,
        output=absolute(options.output) if options.output else spec.output,
    )
