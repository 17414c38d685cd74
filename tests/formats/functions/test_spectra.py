import numpy as np
import pytest

import biastui
from engine.cosmology.background import growth_factor
from engine.cosmology.parameters import Cosmology
from engine.errors import InputError
from engine.formats.functions.spectra import read_spectrum
from engine.workflows.linear_theory import require_present_day, theory_of
from tests.support.spectra import SPECTRA

K = np.geomspace(1e-3, 1, 7)
CLASS = (
    "# Matter power spectrum P(k) at redshift z={z}\n# for k=1e-05 to 100 h/Mpc,\n"
    "# number of wavenumbers equal to 600\n#    1:k (h/Mpc)     2:P (Mpc/h)^3"
)


def written(path, *columns, header="", **options):
    path.parent.mkdir(exist_ok=True)
    np.savetxt(path, np.transpose(columns), header=header, comments="", **options)
    return path


def commented(header):
    return "\n".join(f"# {line}" for line in header.splitlines())


def test_tables_as_camb_class_and_people_write_them(tmp_path, planck):
    k, power, grown = planck.k, planck.power, growth_factor(2 / 3, Cosmology()) ** 2
    for path in [
        written(tmp_path / "camb.dat", k, power, header="#           k/h    P"),
        written(tmp_path / "class.dat", k, power, header=CLASS.format(z=0)),
        written(tmp_path / "class_z2_pk.dat", k, power * grown, header=CLASS.format(z=0.5)),
        written(tmp_path / "Pk_mm_z=0.500.txt", k, power * grown),
        written(tmp_path / "a.csv", power[::-1], k[::-1], header="Run 3\nP(k),k", delimiter=","),
        written(tmp_path / "three.txt", k, 2 * power, power, header="# k P_cdm P_total"),
        written(tmp_path / "no-h.txt", k * 0.7, power / 0.7**3, header="# k [1/Mpc] P [Mpc^3]"),
        written(tmp_path / "prose.txt", k * 0.7, power / 0.7**3, header="# k in Mpc**-1, linear P"),
        written(tmp_path / "h0.txt", k, power, header="# H0 = 70 km/s/Mpc"),
    ]:
        theory = theory_of({"h": 0.7}, path)
        np.testing.assert_allclose(theory.power(K), planck(K), rtol=1e-6, err_msg=path.name)


def test_quijotes_spectra_take_their_normalisation(tmp_path, planck):
    path = written(tmp_path / "CAMB_TABLES/CAMB_matterpow_0.dat", planck.k, planck.power / 1.25)
    assert "Normfac.txt, which was not found" in theory_of({}, path).notes[-1]
    (tmp_path / "Normfac.txt").write_text("1.25\n")
    np.testing.assert_allclose(theory_of({}, path).power(K), planck(K))


def test_a_table_of_another_amplitude_is_refused_unless_sigma8_is_given(tmp_path, planck):
    path = written(tmp_path / "early.txt", planck.k, planck.power * 1e-4)
    with pytest.raises(InputError, match=r"sigma8 = 0\.00816"):
        require_present_day(theory_of({}, path), path)
    np.testing.assert_allclose(
        theory_of({"sigma8": 0.408}, path).power(K), planck(K) / 4, rtol=1e-3
    )


def test_a_transfer_function_is_refused(tmp_path, planck):
    with pytest.raises(InputError, match="transfer function"):
        theory_of({}, written(tmp_path / "t.dat", planck.k, *[planck.power] * 12))


def assert_reads_as(planck, path, **given):
    found = theory_of({"h": 0.7} | given, path).power(K)
    np.testing.assert_allclose(found, planck(K), rtol=1e-3, err_msg=path.read_text()[:120])


@pytest.fixture(scope="module")
def table(planck):
    return planck.k[::8], planck.power[::8]


@pytest.mark.parametrize(
    ("header", "k_unit", "power_unit"),
    [
        ("k [Mpc^-1 h]  P [Mpc^3 h^-3]", 1, 1),
        ("k[hMpc-1] Pk[h-3Mpc3]", 1, 1),
        (r"$k$ in $h\,{\rm Mpc}^{-1}$, $P(k)$ in $(h^{-1}{\rm Mpc})^3$", 1, 1),
        ("k [h Mpc⁻¹]  P [Mpc³/h³]", 1, 1),
        ("k [1/(Mpc/h)]  P [(Mpc/h)**3]", 1, 1),
        ("k/h [1/Mpc]  P", 1, 1),
        ("k_pivot = 0.05 1/Mpc, H0 = 70 km s^-1 Mpc^-1\nk P", 1, 1),
        ("pivot 0.05/Mpc\nk_pivot [1/Mpc] = 0.05", 1, 1),
        ("computed up to kmax = 200 h/Mpc\nk [1/Mpc]  P [Mpc^3]", 0.7, 0.7),
        ("box of 1000 (Mpc/h)^3\nk (Mpc^-1)  P(k)", 0.7, 0.7),
        ("k  P(k) [Mpc^3]", 0.7, 0.7),
        ("k P\n1/Mpc Mpc^3", 0.7, 0.7),
        ("column 1: wavenumber in inverse Mpc\ncolumn 2: power", 0.7, 0.7),
        ("for k=1e-05 to 70 1/Mpc", 0.7, 0.7),
        ("k [h/Mpc]  P [Mpc^3]", 1, 0.7),
        ("k [1/Mpc]  P [(Mpc/h)^3]", 0.7, 1),
        ("k P\nh/Mpc Mpc^3", 1, 0.7),
        ("k_h_Mpc Pk_Mpc3_h3", 1, 1),
        ("k_per_Mpc P", 0.7, 0.7),
        ("k*h P/h^3", 0.7, 0.7),
        ("Units: Mpc, with no factors of h", 0.7, 0.7),
        ("k_max [1/Mpc]: 10\nk P", 1, 1),
        ("k [h/kpc]  P [(kpc/h)^3]", 1e-3, 1e-3),
    ],
)
def test_the_units_of_k_and_of_p_are_read_apart(
    tmp_path, planck, table, header, k_unit, power_unit
):
    k, power = table
    path = written(tmp_path / "t.txt", k * k_unit, power / power_unit**3, header=commented(header))
    np.testing.assert_allclose(read_spectrum(path, 0.7).power(K), planck(K), rtol=1e-3)


@pytest.mark.parametrize(
    ("name", "header", "redshift"),
    [
        ("t.txt", "z = 1.0\nk P", 1),
        ("t.txt", "P(k) from CAMB at z=1", 1),
        ("t.txt", "Redshift: 1", 1),
        ("t.txt", "a = 0.5", 1),
        ("t.txt", "k P(k,z=1)", 1),
        ("t.txt", "sigma8(z=0) = 0.816, z_init = 99, A = 2.1e-9\nscale factor 0.5", 1),
        ("t.txt", "normalised to sigma8 = 0.816 at z = 0; redshift 1", 1),
        ("t.txt", "for initial conditions at z = 49", 0),
        ("pk_z1.txt", "", 1),
        ("Pk_z0p5.dat", "", 0.5),
        ("ics_z49_input.dat", "z = 0", 0),
        ("quartz3.dat", "", 0),
    ],
)
def test_a_stated_redshift_is_undone(tmp_path, planck, table, name, header, redshift):
    growth = {0: 1, 0.5: 0.77063, 1: 0.60877}[redshift]  # by integrating the growth equation
    k, power = table
    assert_reads_as(
        planck, written(tmp_path / name, k, power * growth**2, header=commented(header))
    )


def test_a_dimensionless_spectrum_is_converted(tmp_path, planck, table):
    k, power = table
    delta_sq = k**3 * power / (2 * np.pi**2)
    for header in (
        "k [h/Mpc]  Delta^2(k)",
        "k Δ²",
        "k Delta2_lin",
        "k k^3P(k)/(2pi^2)",
        "Dimensionless matter power spectrum",
    ):
        assert_reads_as(planck, written(tmp_path / "t", k, delta_sq, header=commented(header)))
    assert_reads_as(planck, written(tmp_path / "t", 0.7 * k, delta_sq, header="k[1/Mpc] Delta2"))
    assert_reads_as(planck, written(tmp_path / "delta2.txt", k, delta_sq))


def test_the_linear_column_is_found_and_remarks_are_not_mistaken(tmp_path, planck, table):
    k, power = table
    for header, columns in {
        "k P_nl P_lin": (k, 2 * power, power),
        "halofit and linear\nk P P_halofit": (k, power, 2 * power),
        "k T(k) P(k)": (k, 1 / k, power),
        "k P_total P_cb": (k, 2 * power, power),
        "z k P": (0 * k, k, power),
        "P(k) from the transfer function of Eisenstein and Hu": (k, power),
        "do_nonlinear = 0, f_NL = 0, no halofit\nk P": (k, power),
    }.items():
        assert_reads_as(planck, written(tmp_path / "t", *columns, header=commented(header)))


@pytest.mark.parametrize(
    ("name", "header", "cause"),
    [
        ("t", "k [h/Mpc]  T(k)", "transfer function, according to the heading"),
        ("t", "Transfer function of the matter", "transfer function, according to the header"),
        ("t", "k P_nl", "nonlinear spectrum, according to the heading"),
        ("t", "Non-linear spectrum\nk P", "nonlinear spectrum, according to the header"),
        ("t", "HALOFIT (Takahashi)", "nonlinear"),
        ("run_pk_nl.dat", "k P", "according to the file's name"),
        ("t", "z = 0\nz = 1", "both z = 0 and z = 1"),
        ("t", "k in h/Mpc or 1/Mpc", "both Mpc and Mpc/h"),
        ("run_z2_pk.dat", "", "not plainly a redshift"),
        ("pk_z05.dat", "", "not plainly a redshift"),
    ],
)
def test_what_a_header_rules_out_is_refused(tmp_path, table, name, header, cause):
    path = written(tmp_path / name, *table, header=commented(header))
    with pytest.raises(InputError, match=cause):
        theory_of({"sigma8": 0.8}, path)


def test_a_shape_that_is_not_a_linear_spectrum_is_refused_with_no_header(tmp_path, table):
    k, power = table
    transfer = np.sqrt(power / k**0.967)
    one_halo = 350 / (1 + (k / 1.3) ** 1.9)  # like that of today's halos
    short = (k > 0.009) & (k < 3)
    for cause, columns in [
        ("transfer function", (k, transfer)),
        ("transfer function", (k, transfer**2)),
        ("transfer function", (k[short], transfer[short])),
        (r"Delta\^2", (k, k**3 * power)),
        (r"Delta\^2", (k[short], (k**3 * power)[short])),
        ("near k = 0.002", (k, k * power)),
        ("nonlinear", (k, power + one_halo * k**4 / (k**4 + 1e-4))),
    ]:
        with pytest.raises(InputError, match=f"cannot be a linear spectrum.*{cause}"):
            theory_of({"sigma8": 0.8}, written(tmp_path / "t.txt", *columns))


def test_unusual_linear_spectra_are_read(tmp_path, table):
    k, power = table
    warm = power * (1 + (0.3 * k) ** 2.24) ** -8.9
    for values in (*(spectrum(k) for spectrum in SPECTRA.values()), warm, k**-2.0):
        found = read_spectrum(written(tmp_path / "t.txt", k, values))
        np.testing.assert_allclose(found.power.power, values)
    bumped = power * (1 + (k / 3) ** 2)
    found = read_spectrum(written(tmp_path / "t.txt", k, bumped, header="# linear P(k)"))
    np.testing.assert_allclose(found.power.power, bumped)


def test_inspect_says_what_a_table_states_and_where(tmp_path, command, table):
    k, power = table
    path = written(tmp_path / "pk_z1.txt", k, 0.7**-3 * power, header="# k [h/Mpc] P [Mpc^3]")
    shown = " ".join(command("inspect", path, "--h", 0.7).stdout.split())
    assert "redshift 1 (the file's name)" in shown
    assert "unit of k 1/(Mpc/h) (the header) unit of P (Mpc)^3 (the header)" in shown
    written(path, k, power, header="# k P_nl")
    assert "nonlinear spectrum" in biastui.inspect(path).problems[0]


def test_a_tables_own_cosmology_converts_it(tmp_path, planck, table):
    k, power = table
    header = "# h = 0.6, Omega_m = 0.31, sigma8 = 0.816\n# k [1/Mpc] P"
    found = read_spectrum(written(tmp_path / "t.txt", 0.6 * k, power / 0.6**3, header=header))
    assert (found.has_h, found.cosmology) == (True, {"omega_m": 0.31, "h": 0.6})
    np.testing.assert_allclose(found.power(K), planck(K), rtol=1e-3)
    unnormalised = read_spectrum(written(tmp_path / "t.txt", k, power / 3, header="# sigma8 = 0.8"))
    assert unnormalised.cosmology == {"sigma8": 0.8}
