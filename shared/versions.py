"""The versions that shape a result. They are stored with each campaign."""

from importlib.metadata import version

from shared.chemistry.standardize import STANDARDIZATION_VERSION
from shared.method.instructions import PROMPT_VERSION


def result_versions() -> dict[str, str]:
    return {
        "socrates-mol": version("socrates-mol"),
        "rdkit": version("rdkit"),
        "prompts": str(PROMPT_VERSION),
        "standardization": str(STANDARDIZATION_VERSION),
    }


def compatibility() -> str:
    """Workers may share a database only if this is the same on all of them."""
    return ", ".join(f"{name} {number}" for name, number in result_versions().items())
