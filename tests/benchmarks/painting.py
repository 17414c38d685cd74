"""Painting 512^3 particles on a 256^3 mesh, and their spectrum, beside Pylians and abacusutils."""

import MAS_library
import numpy as np
import Pk_library
from abacusnbody.analysis.power_spectrum import calc_power
from abacusnbody.analysis.tsc import tsc_parallel

import biastui
from engine.field.painting import Canvas
from tests.benchmarks.realisation import load_baseline
from tests.benchmarks.timing import agree, compare

BOX, MESH = 1200.0, 256


def our_mesh(positions, assignment):
    """The product goes straight to the FFT, so the mesh that the peers return is read out here."""
    canvas = Canvas(BOX, MESH, assignment, expected=len(positions))
    canvas.add(biastui.Particles(positions))
    canvas._finish()
    first, *others = canvas._sheets[:, :MESH, :MESH, :MESH, 0]
    for other in others:
        first += other
    return first


def pylians_mesh(positions, assignment):
    mesh = np.zeros((MESH,) * 3, "f4")
    MAS_library.MA(positions, mesh, BOX, assignment)
    return mesh


def paint(order, positions):
    for assignment, peer in (
        ("cic", {"Pylians": lambda: pylians_mesh(positions, "CIC")}),
        ("tsc", {"abacusutils": lambda: tsc_parallel(positions, MESH, BOX, wrap=False)}),
    ):
        title = f"{assignment.upper()}, {order}"
        theirs, ours = compare(title, lambda kind=assignment: our_mesh(positions, kind), **peer)
        agree(
            "largest difference, of the fullest cell", abs(ours - theirs).max() / ours.max(), 1e-4
        )


def power(positions):
    """Each with CIC and no interlacing, which is all that the two peers share."""

    def pylians():
        mesh = pylians_mesh(positions, "CIC")
        mesh /= mesh.mean(dtype="f8")
        return Pk_library.Pk(mesh - 1, BOX, 0, "CIC", 2, verbose=False).Pk[: MESH // 2 - 1, 0]

    def abacus(paste="CIC", interlaced=False):
        edges = 2 * np.pi / BOX * (np.arange(1, MESH // 2 + 1) - 1e-4)
        return calc_power(positions, BOX, edges, paste=paste, nmesh=MESH, interlaced=interlaced)[
            "power"
        ]

    def ours(**options):
        return biastui.power(positions, box=BOX, mesh=MESH, **options).power

    theirs, *_, found = compare(
        "power, CIC",
        lambda: ours(assignment="cic", interlace=False),
        Pylians=pylians,
        abacusutils=abacus,
        abacusutils_with_TSC=lambda: abacus("TSC"),
    )
    agree("largest difference from Pylians", abs(found / theirs - 1).max(), 1e-3)
    theirs, found = compare("power, interlaced TSC", ours, abacusutils=lambda: abacus("TSC", True))
    agree("largest difference", abs(found / theirs - 1).max(), 1e-3)


if __name__ == "__main__":
    ordered = load_baseline().make_inputs(512)[0]
    paint("ordered", ordered)
    power(ordered)
    paint("shuffled", ordered.take(np.random.default_rng(1).permutation(len(ordered)), 0))
