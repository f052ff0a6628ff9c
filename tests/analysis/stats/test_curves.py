import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.multitest import multipletests

from howfar.analysis.stats import curves
from howfar.analysis.stats.bootstrap import ClusterBootstrap
from howfar.analysis.stats.correlation import spearman_brown
from howfar.analysis.stats.multiplicity import q_values, stars
from howfar.analysis.stats.reversal import reversal, smooth, two_lines

X = np.arange(1.0, 13)
Y = np.array([1.2, 1.9, 3.1, 4.2, 4.8, 6.1, 6.8, 6.2, 5.1, 4.4, 3.2, 2.6])
seeds = st.integers(0, 10**6)


def cloud(seed, size=25):
    rng = np.random.default_rng(seed)
    x = rng.normal(1, 1, size)
    return x, -np.abs(x - 1) + rng.normal(0, 0.5, size)


def test_two_lines_equals_the_authors_r_code():
    lines = two_lines(X, Y)
    assert lines.break_at == 7
    assert (lines.left.estimate, lines.right.estimate) == pytest.approx((0.960714286, -0.877142857))
    assert (lines.left.statistic, lines.right.statistic) == pytest.approx((27.06585, -17.08188))


def test_the_smoother_equals_mgcv():
    """gam(y ~ s(x, bs = "cr", k = 10)) in R's mgcv 1.8.41, at x = 1, 7 and 12."""
    expected = [[1.1824, 6.7545, 2.5697], [0.1489, 0.1310, 0.1489]]
    np.testing.assert_allclose(np.array(smooth(X, Y))[:, [0, 6, 11]], expected, atol=0.005)


def test_the_segmented_fit_equals_r():
    fit = curves.segmented(X, Y, np.ones((1, 12)))
    assert np.concatenate([fit.knot, fit.left_slope, fit.right_slope]) == pytest.approx(
        [7.071401, 0.960714, -0.91], abs=1e-6
    )


@given(seeds)
def test_no_other_knot_fits_a_weighted_sample_better(seed):
    x, y = cloud(seed)
    weights = np.random.default_rng(seed).integers(0, 3, 25).astype(float)
    knot, level, left, right = curves.segmented(x, y, weights[None])
    ours = weights @ (y - level - np.where(x < knot, left, right) * (x - knot)) ** 2
    for other in np.linspace(*np.sort(x[weights > 0])[[1, -2]], 100):
        design = np.column_stack([np.ones(25), x, np.maximum(x - other, 0)]) * np.sqrt(weights)[:, None]
        assert ours <= np.linalg.lstsq(design, y * np.sqrt(weights))[1].item() + 1e-9


@given(seeds)
def test_slopes_quadratics_and_correlations_equal_statsmodels_and_scipy(seed):
    x, y = cloud(seed)
    robust = sm.OLS(y, sm.add_constant(x)).fit(cov_type="HC3")
    assert curves.robust_slope(x, y) == pytest.approx((robust.params[1], robust.tvalues[1], robust.pvalues[1]))
    bent = sm.OLS(y, np.vander(x, 3)).fit()
    assert curves.quadratic(x, y)[1] == pytest.approx((bent.params[0], bent.tvalues[0], bent.pvalues[0]))
    assert curves.correlation(x, y)[::2] == pytest.approx(tuple(stats.pearsonr(x, y)))


@given(st.lists(st.floats(0, 1), min_size=1, max_size=30))
def test_q_values_equal_statsmodels_and_skip_what_is_undefined(p):
    assert q_values(np.array([*p, np.nan])) == pytest.approx(
        [*multipletests(p, method="fdr_bh")[1], np.nan], nan_ok=True
    )


def test_stars():
    assert [stars(q) for q in (0.05, 0.049, 0.009, 0.0009, np.nan)] == ["", "*", "**", "***", ""]


@pytest.mark.parametrize(
    ("y", "verdict"), [(Y, True), (-Y, False), (np.minimum(Y.cumsum(), 28), False), (X * 0, False)]
)
def test_only_a_rise_and_then_a_fall_is_an_inverse_u(y, verdict):
    assert reversal(X, y, ClusterBootstrap.draw(np.arange(12), np.random.default_rng(0))).inverse_u is verdict


def test_a_fall_within_one_family_is_no_inverse_u():
    result = reversal(X, Y, ClusterBootstrap.draw(np.minimum(np.arange(12), 7), np.random.default_rng(0)))
    assert result.lines.rises_then_falls and not result.inverse_u


def test_spearman_brown_is_undefined_without_reliability():
    assert spearman_brown(0.5, np.array([2.0])) == pytest.approx([2 / 3])
    assert np.isnan([spearman_brown(r, np.array([2.0])) for r in (0, -0.9, -1)]).all()
