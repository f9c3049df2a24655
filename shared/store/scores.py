"""An evaluation's stored scores."""

from collections.abc import Mapping

from shared.campaigns.record import Campaign
from shared.campaigns.spec import Kind
from shared.method.evaluation_scores import RankingScores, RegressionScores
from shared.store.campaigns import read_document
from shared.store.database import Database


def read_scores(database: Database, campaign: Campaign) -> Mapping[int, RegressionScores | RankingScores]:
    """By pack size; empty unless the campaign is an evaluation that has finished."""
    if campaign.kind is Kind.EVALUATE_RANKING:
        return read_document(database, campaign.id, "scores", dict[int, RankingScores]) or {}
    return read_document(database, campaign.id, "scores", dict[int, RegressionScores]) or {}
