"""Public tables that scikit-learn and statsmodels ship, and Friedman's simulated ones."""

import numpy as np
import statsmodels.api as sm
from sklearn import datasets

Table = tuple[np.ndarray, np.ndarray]


def _statsmodels(name: str, target: str, *dropped: str) -> Table:
    frame = getattr(sm.datasets, name).load_pandas().data.select_dtypes("number").dropna()
    frame = frame.sample(min(len(frame), 3000), random_state=0)
    return frame.drop(columns=[target, *dropped]).to_numpy(float), frame[target].to_numpy(float)


def regression_tables() -> dict[str, Table]:
    cancer = datasets.load_breast_cancer().data
    schools = sm.datasets.star98.load_pandas().data.to_numpy(float)
    visits = _statsmodels("randhie", "mdvis")
    return {
        "friedman1": datasets.make_friedman1(1500, noise=1, random_state=0),
        "friedman2": datasets.make_friedman2(1500, noise=120, random_state=0),
        "friedman3": datasets.make_friedman3(1500, noise=0.1, random_state=0),
        "cell texture": (cancer[:, [0, 4, 5, 6, 8, 9, 11, 21, 24]], cancer[:, 1]),
        "cell concavity": (cancer[:, [0, 1, 4, 5, 8, 9]], cancer[:, 6]),
        "schools": (schools[:, 2:14], schools[:, 0] / schools[:, :2].sum(1)),
        "party": _statsmodels("anes96", "PID", "vote", "popul"),
        "marriage": _statsmodels("fair", "yrs_married"),
        "doctor visits": (visits[0], np.log1p(visits[1])),
        "travel time": _statsmodels("modechoice", "invt", "individual"),
    }


def classification_tables() -> dict[str, Table]:
    affairs, (digits, digit) = _statsmodels("fair", "affairs"), datasets.load_digits(return_X_y=True)
    return {
        "breast cancer": datasets.load_breast_cancer(return_X_y=True),
        "vote": _statsmodels("anes96", "vote", "PID"),
        "affairs": (affairs[0], affairs[1] > 0),
        "travel choice": _statsmodels("modechoice", "choice", "individual"),
        "odd digits": (digits.reshape(-1, 4, 2, 4, 2).sum((2, 4)).reshape(-1, 16), digit % 2),
        "moons": datasets.make_moons(1500, noise=0.3, random_state=0),
    }
