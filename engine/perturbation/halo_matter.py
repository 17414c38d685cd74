"""The one-loop halo-matter spectrum and renormalised b1 (Werner & Porciani 2020, eqs 39-40)."""

from dataclasses import dataclass

from engine.cosmology.linear import LinearPower
from engine.perturbation.closed_forms import matter_response, tidal_response
from engine.perturbation.loops import couplings


@dataclass(frozen=True)
class Bias:
    """The coefficients of a tracer's bias expansion, with no factorials.

        delta_h = b1 delta + bk2 k^2 delta + b2 delta^2 + bs2 s^2 + b_gamma3 Gamma3
                  + b3 delta^3 + b_delta_s2 delta s^2

    bk2 is in (Mpc/h)^2. `upsilon`, in (Mpc/h)^5, gives the stochastic term Upsilon k^2 of P_hm.
    """

    b1: float = 1.0
    bk2: float = 0.0
    b2: float = 0.0
    bs2: float = 0.0
    b_gamma3: float = 0.0
    b3: float = 0.0
    b_delta_s2: float = 0.0
    upsilon: float = 0.0

    def renormalised_b1(self, variance: float) -> float:
        """The renormalised linear bias, from a bare b1 and the linear `variance` sigma1^2.

        b1R = b1 + (68/21 b2 + 136/63 bs2 + 3 b3 + 2/3 b_delta_s2) sigma1^2
        """
        loops = 68 / 21 * self.b2 + 136 / 63 * self.bs2 + 3 * self.b3 + 2 / 3 * self.b_delta_s2
        return self.b1 + loops * variance


def unwindowed_loops(power: LinearPower, k: float) -> dict[str, float]:
    """Every finite one-loop term at one k, h/Mpc, with no filter. Spectra are in (Mpc/h)^3.

    P11 is the linear spectrum. The P22 are `loops.couplings`, P13 comes from `matter_response` and
    B_s2 from `tidal_response`, and B_gamma3 = (2/5) B_s2.
    """
    linear, p22, tidal = float(power(k)), couplings(power, k), tidal_response(power, k)
    p13 = linear * matter_response(power, k)
    return {
        "P11": linear,
        "P22_delta2": p22["delta2"],
        "P22_s2": p22["s2"],
        "B_s2_over_P11": tidal,
        "B_gamma3_over_P11": 2 / 5 * tidal,
        "P22_matter": p22["matter"],
        "P13_matter": p13,
        "P1loop_matter": p22["matter"] + p13,
    }


def halo_matter_power(bias: Bias, k: float, loops: dict[str, float]) -> float:
    """P_hm in (Mpc/h)^3 from the `unwindowed_loops` at k, h/Mpc. `bias.b1` is taken to be b1R.

        P_hm = (b1R + bk2 k^2) P_matter + b2 P22_delta2 + bs2 (P22_s2 + B_s2)
               + b_gamma3 B_gamma3 + Upsilon k^2

    P_matter = P11 + P22 + P13. The cubic coefficients only renormalise b1, so they do not appear.
    """
    linear = loops["P11"]
    return (
        (bias.b1 + bias.bk2 * k**2) * (linear + loops["P1loop_matter"])
        + bias.b2 * loops["P22_delta2"]
        + bias.bs2 * (loops["P22_s2"] + linear * loops["B_s2_over_P11"])
        + bias.b_gamma3 * linear * loops["B_gamma3_over_P11"]
        + bias.upsilon * k**2
    )
