"""Writes what an ended campaign gave, and chooses the exit code."""

import msgspec

from producer.console import console, counted, dollars, say
from producer.files.output import whole_file
from producer.following.quote import Quote
from producer.options import RunOptions
from producer.results.export import describe_rows, export_rows
from producer.workspace import Workspace
from shared.campaigns.record import NANO, Campaign, State
from shared.campaigns.spec import Kind, Spec
from shared.store.facts import StoredFacts
from shared.store.scores import read_scores

EXIT_NOTHING_ANSWERED, EXIT_STOPPED = 1, 3
_SPARE_USD = 0.05


def conclude(workspace: Workspace, campaign: Campaign, spec: Spec, options: RunOptions) -> int:
    facts = StoredFacts(workspace.database, campaign, spec)
    finished = campaign.state is State.FINISHED
    answered = True
    if options.output or not spec.kind.is_study:
        summary = export_rows(
            facts, options.output, selected_only=bool(spec.screen and spec.screen.selected_only)
        )
        say(describe_rows(campaign, summary, options.output))
        answered = any(summary.statuses[status] for status in ("ok", "partial", "filtered"))
    if finished and spec.kind.is_study and spec.panel:
        results = (item.consensus for item in facts.items() if item.consensus)
        answered = any(each.opinions or each.arguments or each.reflections for each in results)
    if finished and spec.kind is Kind.LEARN:
        say(_describe_lessons(facts))
    elif finished and spec.kind.is_study:
        _show_scores(workspace, facts, options)
    if calls := sum(tally.calls for tally in campaign.tallies.values()):
        say(f"{counted(calls, 'call')}, {describe_spending(campaign, spec)}.")
    if not finished:
        say(f"Campaign {campaign.id} stopped early. {campaign.message}")
        say(f"Go on with: {_resume_command(workspace, campaign, spec)}")
        return EXIT_STOPPED
    if failed := sum(tally.jobs_failed for tally in campaign.tallies.values()):
        say(f"{counted(failed, 'job')} failed. `socrates resume {campaign.id}` asks them again.")
    return 0 if answered else EXIT_NOTHING_ANSWERED


def describe_spending(campaign: Campaign, spec: Spec) -> str:
    unpriced = [model.name for model in spec.models if not model.priced]
    if len(unpriced) == len(spec.models):
        return "cost unknown"
    text = dollars(campaign.billed / NANO) + (
        f" without {', '.join(unpriced)} (no price)" if unpriced else ""
    )
    if unknown := campaign.charged - campaign.billed:
        text += f", and up to {dollars(unknown / NANO)} for calls with no reply or no token counts"
    return text


def _resume_command(workspace: Workspace, campaign: Campaign, spec: Spec) -> str:
    command = f"socrates resume {campaign.id}"
    if campaign.budget is None or not campaign.out_of_money:
        return command
    quoted = sum(each.usd for each in Quote(workspace, campaign, spec).models)
    # What is left of the quote, with room for the worst case of the last calls.
    more = max(1.3 * quoted - campaign.billed / NANO, 0.3 * quoted) + _SPARE_USD
    return f"{command} --budget {max(campaign.charged, campaign.budget) / NANO + more:.2f}"


def _describe_lessons(facts: StoredFacts) -> str:
    results = [item.consensus for item in facts.items() if item.consensus]
    reflections = sum(len(consensus.reflections) for consensus in results)
    cases, pairs = (
        sum(bool(getattr(each, field)) for each in results) for field in ("opinions", "arguments")
    )
    return (
        f"Campaign {facts.campaign.id}: the library gained "
        f"{counted(reflections, 'reflection')}, and the models' "
        f"out-of-fold answers on {counted(cases, 'case')} and {counted(pairs, 'pair')}."
    )


def _show_scores(workspace: Workspace, facts: StoredFacts, options: RunOptions) -> None:
    from producer.evaluation.figures import paper_figure
    from producer.evaluation.tables import print_scores

    campaign, spec = facts.campaign, facts.spec
    by_pack = read_scores(facts.database, campaign)
    if options.as_json:
        record = {
            "campaign": campaign.id,
            "protocol": "paper" if spec.paper_protocol else "full",
            "packs": by_pack,
        }
        print(msgspec.json.format(msgspec.json.encode(record)).decode())
    else:
        print_scores(by_pack, console(stderr=False))
    if spec.panel or options.figure:
        number = 7 if spec.kind is Kind.EVALUATE_REGRESSION else 8
        path = options.figure or str(
            workspace.environment.home / f"campaign-{campaign.id}-figure-{number}.svg"
        )
        with whole_file(path) as file:
            file.write(paper_figure(by_pack[spec.packs[0]]))
        say(f"Figure {number} is in {path}.")
