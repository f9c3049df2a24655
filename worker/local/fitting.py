"""From cases to a model."""

import zlib
from collections.abc import Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from shared.cases.similarity import token_matrix
from shared.chemistry.identity import family_of, mirror_image
from shared.settings.properties import Property
from worker.local.calibration import fit_errors
from worker.local.doubt import in_domain, sd_of
from worker.local.features import featurize
from worker.local.model import Expert, Model
from worker.local.process import Cases, fit_process
from worker.local.regions import Region, divide


def fit_model(prop: Property, smiles: Sequence[str], values: Sequence[float]) -> Model:
    features, tokens = featurize(smiles)
    vocabulary = np.unique(tokens.keys)
    measured = np.array(values, np.float64)
    uses_crippen = prop.baseline == "crippen"
    families = np.unique([family_of(each) for each in smiles], return_inverse=True)[1]
    targets = measured - features.crippen if uses_crippen else measured
    cases = Cases(features, token_matrix(tokens, vocabulary), targets, families)
    resolution = 10.0**-prop.decimals
    value, sd, inside = np.empty(len(smiles)), np.empty(len(smiles)), np.empty(len(smiles), bool)

    def fit_expert(region: Region) -> Expert:
        process, held_out = fit_process(cases, region.members, resolution)
        core, rows = slice(region.core), region.members[: region.core]
        errors = fit_errors(held_out.errors[core], held_out.doubts[core], resolution)
        value[rows] = measured[rows] - held_out.errors[core]
        sd[rows] = sd_of(errors, held_out.doubts[core])
        inside[rows] = in_domain(errors, sd[rows], held_out.similarity[core])
        return Expert(process, errors)

    # A shuffle that depends on the structures alone, so that any first thousand are a fair sample.
    order = np.argsort([zlib.crc32(each.encode()) for each in smiles], kind="stable").astype(np.int32)
    # BLAS sums in another order on more threads, and regions side by side would each hold a matrix.
    with threadpool_limits(1):
        regions, routes = divide(features, order)
        experts = tuple(map(fit_expert, regions))

    positions: dict[str, int] = {}
    for position, each in enumerate(smiles):
        positions.setdefault(each, position)
    for each, position in list(positions.items()):
        twin = positions.setdefault(mirror_image(each), position)
        if twin > position:  # both enantiomers are cases, and their estimates differ by rounding
            value[twin], sd[twin], inside[twin] = value[position], sd[position], inside[position]
    return Model(
        plausible=prop.plausible,
        uses_crippen=uses_crippen,
        experts=experts,
        routes=routes,
        elements=features.elements.sum(axis=0) > 0,
        vocabulary=vocabulary,
        token_columns=cases.tokens.indices,
        token_starts=cases.tokens.indptr,
        positions=positions,
        held_out_value=value,
        held_out_sd=sd,
        held_out_in_domain=inside,
    )
