"""``python -m skshift``: explain the income gap between women and men in the Adult census data."""

from skshift import DistributionChangeAttributor
from skshift.datasets import load_adult
from skshift.statistics import Share


def main() -> None:
    adult = load_adult().dropna(subset="occupation")
    why = DistributionChangeAttributor(
        "education -> occupation -> income; education -> income",
        statistic=Share(">50K"),
        domain="sex",
        reference="Female",
    ).fit(adult)
    print(
        f"{why.old_value_:.1%} of women and {why.new_value_:.1%} of men earn over 50K. "
        f"Each mechanism's part of the gap of {why.observed_change_:.4f}:\n"
    )
    print(why.summary().round(4).to_string())


if __name__ == "__main__":
    main()
