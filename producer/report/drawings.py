"""RDKit's drawings, cut from some kilobytes of SVG to the few hundred bytes that the page redraws."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from rdkit import Chem
from rdkit.Chem import rdDepictor
from rdkit.Chem.Draw import rdMolDraw2D

CANVAS = (480, 280)  # twice the size on screen, so that whole numbers are exact enough

_PALETTE = {
    7: (0.1, 0.3, 0.8),
    8: (0.8, 0.15, 0.15),
    9: (0.1, 0.55, 0.5),
    16: (0.65, 0.5, 0.0),
    17: (0.1, 0.55, 0.2),
}
_BOND = re.compile(r"<path class='[^']*' d='([^']*)' style='fill:([^;]*);[^']*?stroke:(#\w+)")
_LETTER = re.compile(r"<text x='([^']*)' y='([^']*)'[^>]*font-size:(\d+)px[^>]*fill:(#\w+)' >([^<]*)<")


class Drawing(NamedTuple):
    lines: dict[str, str]  # SVG path data by colour
    wedges: dict[str, str]
    letters: list[tuple[int, int, int, str, str]]  # x, y, size, colour, letter


def draw_all(structures: Sequence[str]) -> dict[str, Drawing]:
    return {smiles: draw(smiles) for smiles in structures}


def draw(smiles: str) -> Drawing:
    canvas = rdMolDraw2D.MolDraw2DSVG(*CANVAS, -1, -1, True)  # letters as text, not as outlines
    options = canvas.drawOptions()
    options.clearBackground, options.includeMetadata = False, False
    options.fixedBondLength, options.baseFontSize, options.additionalAtomLabelPadding = 38, 0.7, 0.08
    options.updateAtomPalette(_PALETTE)
    molecule = Chem.MolFromSmiles(smiles)
    rdDepictor.Compute2DCoords(molecule)
    rdDepictor.StraightenDepiction(molecule)
    canvas.DrawMolecule(molecule)
    canvas.FinishDrawing()
    svg = canvas.GetDrawingText()
    lines: dict[str, str] = defaultdict(str)
    wedges: dict[str, str] = defaultdict(str)
    for path, fill, colour in _BOND.findall(svg):
        words = path.replace(",", " ").split()
        short = "".join(word if word.isalpha() else f"{float(word):.0f} " for word in words)
        (lines if fill == "none" else wedges)[colour] += short
    letters = [
        (round(float(x)), round(float(y)), int(size), colour, letter)
        for x, y, size, colour, letter in _LETTER.findall(svg)
    ]
    return Drawing(dict(lines), dict(wedges), letters)
