import pytest

from campaigns.ranks import agreement, disagreements


def scores(*values):
    return dict(zip("abcdefgh", values, strict=False))


def test_rank_correlation_shares_ties_and_names_the_swapped_pairs():
    assert agreement(scores(1, 2, 3, 4, 5), scores(1, 4, 9, 16, 99, 0)) == pytest.approx((1, 1, 1))
    first, second = scores(1, 2, 3, 4, 5), scores(1, 3, 2, 4, 5)
    rho, low, high = agreement(first, second)
    assert rho == pytest.approx(0.9) and low < rho < high
    assert list(disagreements(first, second)) == [("c", "b")]
    assert agreement(scores(1, 1, 2), scores(1, 2, 3))[0] == pytest.approx(3**0.5 / 2)
