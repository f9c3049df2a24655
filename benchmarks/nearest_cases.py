"""Nearest cases against RDKit's BulkTanimotoSimilarity: python benchmarks/nearest_cases.py LIBRARY.smi.gz

Our time runs from SMILES to the best few. RDKit's is the bulk call alone, on fingerprints made beforehand.
"""

import gzip
import sys
import time
from collections.abc import Callable

from rdkit import Chem, DataStructs
from rdkit.Chem import rdFingerprintGenerator

from shared.cases.similarity import SimilarityIndex
from shared.chemistry.standardize import Structure, standardize_smiles

QUERIES, LIMIT, THRESHOLD = 200, 6, 0.1


def cpu_ms_a_query(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return 1000 * (time.process_time() - started) / QUERIES


def main(path: str) -> None:
    with gzip.open(path, "rt") as lines:
        structures = [standardize_smiles(line.split()[0]) for line in lines]
    smiles = [each.smiles for each in structures if isinstance(each, Structure)]
    queries = smiles[:: len(smiles) // QUERIES][:QUERIES]
    started = time.process_time()
    index = SimilarityIndex(smiles)
    print(f"{len(smiles):,} cases, indexed in {time.process_time() - started:.1f} CPU-s")

    generator = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048)
    bits = {each: generator.GetFingerprint(Chem.MolFromSmiles(each)) for each in smiles}
    cases = [bits[each] for each in smiles]

    def bulk() -> None:
        for query in queries:
            DataStructs.BulkTanimotoSimilarity(bits[query], cases)

    theirs = cpu_ms_a_query(bulk)
    print(f"BulkTanimotoSimilarity, 2,048 bits: {theirs:.2f} CPU-ms a query")
    for label, ours in (
        ("one at a time", cpu_ms_a_query(lambda: [index.nearest([q], LIMIT, THRESHOLD) for q in queries])),
        ("all together", cpu_ms_a_query(lambda: index.nearest(queries, LIMIT, THRESHOLD))),
    ):
        print(f"SimilarityIndex, {label}: {ours:.2f} CPU-ms a query, {theirs / ours:.1f}x as fast")


if __name__ == "__main__":
    main(sys.argv[1])
