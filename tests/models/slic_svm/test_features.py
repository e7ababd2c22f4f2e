import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.special import ellipe

from bcus_zoo.errors import InputError
from bcus_zoo.models.slic_svm.features import FEATURE_SETS, feature_names, measure
from bcus_zoo.models.slic_svm.seeds import largest_lesion

Y, X = np.mgrid[:400, :400] + 0.5
FLAT = np.full((400, 400), 100, np.uint8)


def ellipse(across, down, degrees=0):
    turned = ((X - 200) + 1j * (Y - 150)) * np.exp(-1j * math.radians(degrees))
    return np.hypot(turned.real / across, turned.imag / down) <= 1


def star(bumps, depth=0.12):
    offset = (X - 200) + 1j * (Y - 150)
    return np.abs(offset) <= 80 * (1 + depth * np.cos(bumps * np.angle(offset)))


def scan(region, inside=40, outside=160):
    return np.where(region, inside, outside).astype(np.uint8)


def test_the_paper_has_nine_features_and_the_extended_set_begins_with_them():
    nine = "aspect_ratio roundness compactness roughness contrast energy homogeneity correlation attenuation"
    assert feature_names("paper") == feature_names("extended")[:9] == tuple(nine.split())


@pytest.mark.parametrize("radius", [20, 80])
def test_a_disc_is_round_where_a_pixel_staircase_would_say_0_9(radius):
    found = measure(FLAT, ellipse(radius, radius))
    assert found["aspect_ratio"] == pytest.approx(1, abs=0.01)
    assert found["roundness"] == pytest.approx(1, abs=0.02)
    assert found["compactness"] == pytest.approx(1 / (16 * math.pi**2), rel=0.02)
    assert found["roughness"] < 0.1 / radius


def test_an_ellipse_has_its_analytic_values():
    a, b = 120, 60
    perimeter = 4 * a * ellipe(1 - (b / a) ** 2)
    found = measure(FLAT, ellipse(a, b))
    assert found["aspect_ratio"] == pytest.approx(b / a, rel=0.01)
    assert found["roundness"] == pytest.approx(4 * math.pi**2 * a * b / perimeter**2, rel=0.015)
    # The radius swings between a and b four times in one turn.
    assert found["roughness"] == pytest.approx(4 * (a - b) / a / perimeter, rel=0.03)


@pytest.mark.parametrize("degrees", [0, 30, -30, 80])
def test_shape_features_of_a_tilted_ellipse(degrees):
    a, b = 100, 50
    found = measure(FLAT, ellipse(a, b, degrees), "shape")
    expected = {
        "area": math.pi * a * b,
        "perimeter": 4 * a * ellipe(0.75),
        "major_axis": 2 * a,
        "minor_axis": 2 * b,
        "equivalent_diameter": 2 * math.sqrt(a * b),
        "eccentricity": math.sqrt(0.75),
        "solidity": 1,
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=0.015)
    assert found["orientation"] == pytest.approx(abs(degrees), abs=0.3)


def test_solidity_and_extent_of_an_l():
    region = (X > 50) & (X < 250) & (Y > 50) & (Y < 250) & ~((X > 150) & (Y > 150))
    found = measure(FLAT, region, "shape")
    assert (found["solidity"], found["extent"]) == pytest.approx((3 / 3.5, 3 / 4), rel=0.005)


@pytest.mark.parametrize(("pattern", "unlike"), [(X // 1 % 2, 3 / 4), ((X // 1 + Y // 1) % 2, 1 / 2)])
def test_texture_of_stripes_and_a_checkerboard(pattern, unlike):
    # `unlike` is the share of the four directions in which neighbours differ, here by 10 of 32 levels.
    found = measure((80 + 80 * pattern).astype(np.uint8), ellipse(120, 120))
    assert found["contrast"] == pytest.approx(100 * unlike, rel=0.005)
    assert found["energy"] == pytest.approx((unlike**2 + (1 - unlike) ** 2) / 2, rel=0.005)
    assert found["homogeneity"] == pytest.approx(1 - unlike + unlike / 101, rel=0.005)
    assert found["correlation"] == pytest.approx(1 - 2 * unlike, abs=0.005)


@pytest.mark.parametrize("inside", [0, 255])
def test_texture_ignores_all_outside_the_region(inside):
    region = ellipse(60, 40)
    noise = np.random.default_rng(0).integers(0, 256, region.shape)
    found = measure(scan(region, inside, noise), region)
    assert (found["contrast"], found["energy"], found["homogeneity"]) == (0, 1, 1)


def test_attenuation_is_the_lesion_over_the_rectangle_behind_it():
    region = ellipse(60, 40)
    grey = scan(region, 50, 200)
    grey[190:270, 140:260] = 20
    assert measure(grey, region)["attenuation"] == pytest.approx(2.5)
    assert measure(grey[:190], region[:190])["attenuation"] == 1


@pytest.mark.parametrize(("bumps", "band"), [(5, "lobulation"), (12, "microlobulation"), (24, "spiculation")])
def test_bumps_show_in_their_own_band(bumps, band):
    found = measure(FLAT, star(bumps, 0.04), "extended")
    bands = {name: found[f"log_{name}"] for name in ("lobulation", "microlobulation", "spiculation")}
    assert max(bands, key=bands.get) == band
    # A cosine of amplitude d has power (d / 2)².
    assert math.exp(bands[band] / 2) == pytest.approx(0.02, rel=0.15)


def test_echo_margin_and_shadow():
    region = ellipse(70, 45)
    crisp = scan(region)
    sharp = measure(crisp, region, "extended")
    assert sharp["relative_echo"] == pytest.approx(41 / 161, rel=0.01)
    assert sharp["posterior_echo"] == pytest.approx(0, abs=0.02)
    assert sharp["margin_alignment_sides_fine"] == pytest.approx(1, abs=0.02)

    blurred = measure(cv2.GaussianBlur(crisp, (0, 0), 10), region, "extended")
    for side in ("top", "sides", "bottom"):
        assert 0 < blurred[f"margin_sharpness_{side}_fine"] < sharp[f"margin_sharpness_{side}_fine"] / 2

    shadowed = measure(scan(region | ((abs(X - 200) < 55) & (Y > 150))), region, "extended")
    assert shadowed["posterior_echo"] < -1.5
    assert shadowed["margin_step_bottom"] < 0.3 * shadowed["margin_step_top"]


def test_layering_tells_level_from_upright_stripes():
    level, upright = ((128 + 60 * np.sin(axis / 5)).astype(np.uint8) for axis in (Y, X))
    assert measure(level, ellipse(60, 60), "extended")["inner_layering_fine"] > 0.99
    assert measure(upright, ellipse(60, 60), "extended")["inner_layering_fine"] < 0.01


def test_extended_features_hardly_change_with_zoom():
    region = star(5)
    noise = cv2.GaussianBlur(np.random.default_rng(0).normal(0, 200, region.shape), (0, 0), 4)
    grey = np.clip(scan(region, 60) + noise, 0, 255).astype(np.uint8)
    large = cv2.resize(grey, None, fx=2, fy=2), cv2.resize(scan(region, 255, 0), None, fx=2, fy=2) > 127
    expected = measure(grey, region, "extended")
    found = measure(*large, "extended")
    # A symmetric star has no long axis, and no power in the finest band to take the logarithm of.
    steady = [name for name in expected if name not in ("tilt", "log_spiculation") and "jitter" not in name]
    assert {n: found[n] for n in steady} == pytest.approx({n: expected[n] for n in steady}, rel=0.1, abs=0.06)


@given(arrays(bool, st.tuples(st.integers(1, 14), st.integers(1, 14))), st.sampled_from([0, 1, 256]))
def test_any_region_gives_finite_features(region, levels):
    region.flat[0] = True
    grey = np.random.default_rng(0).integers(0, levels or 1, region.shape).astype(np.uint8)
    for name in FEATURE_SETS:
        assert np.isfinite(list(measure(grey, largest_lesion(region), name).values())).all()


def test_bad_input_is_named():
    with pytest.raises(InputError, match="empty"):
        measure(FLAT, FLAT == 0)
    with pytest.raises(InputError, match="8-bit"):
        measure(FLAT / 255, FLAT > 0)
    with pytest.raises(InputError, match="paper, shape, extended"):
        measure(FLAT, FLAT > 0, "all")
