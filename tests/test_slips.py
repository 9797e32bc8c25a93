"""`check` passes published algorithms, and catches the slips that one makes in coding them.

Each function below writes one algorithm with `custom`, on synthetic data. Its argument
names a slip to make, and by default it makes none. Each row is checked at three seeds.
"""

import numpy as np
import pytest

from mmviz import check, custom

ALGORITHMS, SLIPS, VARIANTS = {}, [], []


def algorithm(*slips, right=()):
    """Enter an algorithm in the table, with its slips and its other right forms."""

    def enter(function):
        ALGORITHMS[function.__name__] = function
        SLIPS.extend((function.__name__, slip) for slip in slips)
        VARIANTS.extend((function.__name__, form) for form in (None, *right))
        return function

    return enter


def soft(z, t):
    return np.sign(z) * np.maximum(np.abs(z) - t, 0)


def scatter(rng, p=3):
    B = rng.normal(size=(p, p + 2))
    return B @ B.T / p + 0.1 * np.eye(p)


@algorithm(
    "threshold not divided by L",
    "0.9 of the threshold",
    "hard threshold",
    "L is the largest diagonal entry",
    "gradient doubled",
    right=["one coordinate at a time"],
)
def lasso(slip=None):
    """Iterative soft thresholding (Daubechies, Defrise and De Mol, 2004)."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20, 6))
    y, lam = X @ [2, -1, 0, 0, 0, 0.5] + rng.normal(size=20), 5
    L = np.linalg.norm(X, 2) ** 2
    if slip == "L is the largest diagonal entry":
        L = np.max(np.sum(X**2, axis=0))

    def f(b):
        return np.sum((y - X @ b) ** 2) / 2 + lam * np.abs(b).sum()

    def g(b, a):
        return f(b) + (L * np.sum((b - a) ** 2) - np.sum((X @ (b - a)) ** 2)) / 2

    def update(a):
        z = a + (2 if slip == "gradient doubled" else 1) * X.T @ (y - X @ a) / L
        if slip == "hard threshold":
            return z * (np.abs(z) > lam / L)
        wrong = {
            "threshold not divided by L": lam,
            "0.9 of the threshold": 0.9 * lam / L,
        }
        b = soft(z, wrong.get(slip, lam / L))
        if slip == "one coordinate at a time":
            return np.where(np.arange(6) == np.abs(b - a).argmax(), b, a)
        return b

    return custom(f, g, update), (np.full(6, -5), 5)


@algorithm(
    "0.9 of the threshold",
    "1.1 of the threshold",
    "gaps filled with zeros",
    "no positive part",
)
def soft_impute(slip=None):
    """Matrix completion (Mazumder, Hastie and Tibshirani, 2010)."""
    rng = np.random.default_rng(1)
    Y = np.outer(rng.normal(size=4), rng.normal(size=3)) * 3 + rng.normal(size=(4, 3))
    seen, lam = np.arange(12).reshape(4, 3) % 5 > 0, 1.5

    def nuclear(Z):
        return np.linalg.svd(Z, compute_uv=False).sum()

    def f(Z):
        return np.sum(seen * (Y - Z) ** 2) / 2 + lam * nuclear(Z)

    def g(Z, A):
        return np.sum((np.where(seen, Y, A) - Z) ** 2) / 2 + lam * nuclear(Z)

    def update(A):
        filled = np.where(seen, Y, 0 if slip == "gaps filled with zeros" else A)
        U, s, Vt = np.linalg.svd(filled, full_matrices=False)
        s = s - lam * {"0.9 of the threshold": 0.9, "1.1 of the threshold": 1.1}.get(
            slip, 1
        )
        return U * (s if slip == "no positive part" else s.clip(0)) @ Vt

    return custom(f, g, update), (np.full((4, 3), -5), 5)


@algorithm(
    "no division",
    "row sums for column sums",
    "no transpose",
    "background left out of the update",
    "maximize forgotten",
    right=["square root of the ratio"],
)
def mlem(slip=None):
    """Emission tomography (Shepp and Vardi, 1982; Lange and Carson, 1984)."""
    rng = np.random.default_rng(2)
    A = rng.random((5, 5)) ** 2 + np.eye(5)
    y = rng.poisson(A @ [20, 3, 40, 10, 5] + 1)

    def f(x):
        return np.sum(y * np.log(A @ x + 1) - A @ x)

    def g(x, a):
        z = a * (A.T @ (y / (A @ a + 1)))
        return f(a) + z @ np.log(x / a) - A.sum(0) @ (x - a)

    def update(a):
        mean = A @ a + (slip != "background left out of the update")
        back = (A if slip == "no transpose" else A.T) @ (y / mean)
        wrong = {"no division": 1, "row sums for column sums": A.sum(1)}
        ratio = back / wrong.get(slip, A.sum(0))
        return a * (np.sqrt(ratio) if slip == "square root of the ratio" else ratio)

    problem = custom(f, g, update, slip != "maximize forgotten", (0, np.inf))
    return problem, lambda rng: rng.lognormal(2, 1, 5)


@algorithm(
    "Sigma for its inverse",
    "root of the distance",
    "no factor p",
    "no factor p in the surrogate",
    right=["trace normalized"],
)
def tyler(slip=None):
    """A robust estimate of scatter (Tyler, 1987)."""
    rng = np.random.default_rng(3)
    n, p = 30, 3
    X = rng.standard_t(3, size=(n, p)) @ [[1, 0.5, 0], [0, 1, 0.3], [0, 0, 0.7]]

    def distances(S):
        return np.sum(X @ np.linalg.inv(S) * X, axis=1)

    def f(S):
        return n * np.linalg.slogdet(S)[1] + p * np.log(distances(S)).sum()

    def g(S, A):
        d, factor = distances(A), 1 if slip == "no factor p in the surrogate" else p
        tangent = factor * np.sum(distances(S) / d - 1)
        return n * np.linalg.slogdet(S)[1] + p * np.log(d).sum() + tangent

    def update(A):
        d = distances(np.linalg.inv(A) if slip == "Sigma for its inverse" else A)
        S = X.T / (np.sqrt(d) if slip == "root of the distance" else d) @ X / n
        if slip in ("trace normalized", "root of the distance"):
            return p * S / np.trace(S)
        return S if slip == "no factor p" else p * S

    return custom(f, g, update), scatter


@algorithm(
    "nu + 1 for nu + p",
    "unweighted mean",
    "divided by n - 1",
    "Sigma never updated",
    "diagonal Sigma",
    right=["old mean in Sigma"],
)
def student(slip=None):
    """EM for the multivariate t (Lange, Little and Taylor, 1989), with named parts."""
    rng = np.random.default_rng(4)
    n, p, nu = 40, 2, 4
    X = rng.standard_t(nu, size=(n, p)) @ [[1, 0.6], [0, 1]] + [1, -1]

    def distances(t):
        R = X - t["mu"]
        return np.sum(R @ np.linalg.inv(t["Sigma"]) * R, axis=1)

    def f(t):
        tails = (nu + p) * np.log(nu + distances(t)).sum()
        return -(n * np.linalg.slogdet(t["Sigma"])[1] + tails) / 2

    def q(t, a):
        w = (nu + p) / (nu + distances(a))
        return -(n * np.linalg.slogdet(t["Sigma"])[1] + w @ distances(t)) / 2

    def update(a):
        w = (nu + (1 if slip == "nu + 1 for nu + p" else p)) / (nu + distances(a))
        mu = X.mean(0) if slip == "unweighted mean" else w @ X / w.sum()
        R = X - (a["mu"] if slip == "old mean in Sigma" else mu)
        S = R.T * w @ R / (n - (slip == "divided by n - 1"))
        wrong = {"Sigma never updated": a["Sigma"], "diagonal Sigma": S * np.eye(p)}
        return {"mu": mu, "Sigma": wrong.get(slip, S)}

    def draw(rng):
        return {"mu": rng.normal(0, 2, p), "Sigma": scatter(rng, p)}

    return custom(f, q, update, maximize=True, add_constant=True), draw


@algorithm(
    "squared distances as weights",
    "weights of the points ignored",
    "divided by n",
    "half lost in the surrogate",
    right=["guard against 1 / 0"],
)
def weiszfeld(slip=None):
    """The geometric median (Weiszfeld, 1937)."""
    rng = np.random.default_rng(5)
    P, m = rng.normal(size=(9, 2)), rng.uniform(1, 2, 9)

    def distances(x):
        return np.linalg.norm(P - x, axis=1)

    def g(x, a):
        d, half = distances(a), 1 if slip == "half lost in the surrogate" else 0.5
        return m @ (d + half * (distances(x) ** 2 - d**2) / d)

    def update(a):
        d = distances(a) + 1e-8 * (slip == "guard against 1 / 0")
        wrong = {
            "squared distances as weights": m / d**2,
            "weights of the points ignored": 1 / d,
        }
        w = wrong.get(slip, m / d)
        return w @ P / (len(P) if slip == "divided by n" else w.sum())

    return custom(lambda x: m @ distances(x), g, update), [(-4, 4), (-4, 4)]


@algorithm(
    "curvature 1/5",
    "penalty left out of the gradient",
    "sign of the step",
    "intercept never updated",
    right=["a tenth of the step"],
)
def logistic(slip=None):
    """Ridge logistic regression by a quadratic bound (Bohning and Lindsay, 1988)."""
    rng = np.random.default_rng(6)
    X = np.c_[np.ones(40), rng.normal(size=(40, 3))]
    y, lam = X @ [0.5, 1, -1, 0] + rng.logistic(size=40) > 0, 0.3
    B = X.T @ X / (5 if slip == "curvature 1/5" else 4) + lam * np.eye(4)

    def f(b):
        return np.sum(np.logaddexp(0, X @ b) - y * (X @ b)) + lam * b @ b / 2

    def gradient(b, lam=lam):
        return X.T @ (1 / (1 + np.exp(-X @ b)) - y) + lam * b

    def g(b, a):
        return f(a) + gradient(a) @ (b - a) + (b - a) @ B @ (b - a) / 2

    def update(a):
        slope = gradient(a, 0 if slip == "penalty left out of the gradient" else lam)
        if slip == "intercept never updated":
            return a - np.r_[0, np.linalg.solve(B[1:, 1:], slope[1:])]
        share = {"sign of the step": -1, "a tenth of the step": 0.1}.get(slip, 1)
        return a - share * np.linalg.solve(B, slope)

    return custom(f, g, update), (np.full(4, -5), 5)


@algorithm(
    "losses for wins",
    "each game counted twice",
    "wins for games",
    "a win added to everyone",
    right=["normalized"],
)
def bradley_terry(slip=None):
    """Strengths from paired comparisons (Hunter, 2004)."""
    W = np.array([[0, 7, 5, 9], [3, 0, 6, 4], [2, 5, 0, 8], [1, 3, 4, 0]])
    N = W + W.T

    def f(s):
        return W.sum(1) @ np.log(s) - np.sum(W * np.log(s[:, None] + s))

    def g(s, a):
        pairs = a[:, None] + a
        tangent = np.log(pairs) + (s[:, None] + s) / pairs - 1
        return W.sum(1) @ np.log(s) - np.sum(W * tangent)

    def update(a):
        wins = W.sum(0 if slip == "losses for wins" else 1)
        wins = wins + (slip == "a win added to everyone")
        games = {"each game counted twice": 2 * N, "wins for games": W}.get(slip, N)
        s = wins / np.sum(games / (a[:, None] + a), axis=1)
        return s / s.sum() if slip in ("normalized", "a win added to everyone") else s

    return custom(f, g, update, maximize=True), (np.full(4, 0.05), 5)


@algorithm(
    "ratio upside down",
    "W'W for WW'",
    "penalty left out",
    "0.01 added to the denominator",
    right=["guard against 1 / 0"],
)
def multiplicative(slip=None):
    """One factor of a nonnegative factorization (Lee and Seung, 2001), with an l1 penalty."""
    rng = np.random.default_rng(7)
    W, V, lam = rng.random((3, 3)) + np.eye(3), 3 * rng.random((3, 2)), 0.1

    def f(H):
        return np.sum((V - W @ H) ** 2) / 2 + lam * H.sum()

    def g(H, A):
        slope, K = W.T @ (W @ A - V) + lam, (W.T @ W @ A + lam) / A
        return f(A) + np.sum(slope * (H - A) + K * (H - A) ** 2 / 2)

    def update(A):
        below = (W @ W.T if slip == "W'W for WW'" else W.T @ W) @ A
        below += 0 if slip == "penalty left out" else lam
        below += {
            "0.01 added to the denominator": 0.01,
            "guard against 1 / 0": 1e-9,
        }.get(slip, 0)
        return A * (W.T @ V / below) ** (-1 if slip == "ratio upside down" else 1)

    return custom(f, g, update, bounds=(0, np.inf)), (np.zeros((3, 2)), 4)


@algorithm(
    "weights left out of the E step",
    "weights never updated",
    "variance for standard deviation",
    "variance divided by n",
    "entropy left out",
)
def mixture(slip=None):
    """EM for two normal components (Dempster, Laird and Rubin, 1977)."""
    rng = np.random.default_rng(8)
    y = np.r_[rng.normal(-2, 0.7, 40), rng.normal(1.5, 1.3, 20)][:, None]

    def logs(t):
        z = (y - t["mu"]) / t["sd"]
        return np.log([t["p"], 1 - t["p"]]) - np.log(t["sd"]) - z**2 / 2

    def log_shares(t):
        terms = logs(t)
        return terms - np.logaddexp(*terms.T)[:, None]

    def g(t, a):
        log_r = log_shares(a)
        return np.sum(np.exp(log_r) * (logs(t) - (slip != "entropy left out") * log_r))

    def update(a):
        r = np.exp(
            log_shares(
                a | {"p": 0.5} if slip == "weights left out of the E step" else a
            )
        )
        n = r.sum(0)
        mu = np.sum(r * y, 0) / n
        v = np.sum(r * (y - mu) ** 2, 0) / (
            len(y) if slip == "variance divided by n" else n
        )
        return {
            "p": a["p"] if slip == "weights never updated" else n[0] / len(y),
            "mu": mu,
            "sd": v if slip == "variance for standard deviation" else np.sqrt(v),
        }

    problem = custom(lambda t: np.logaddexp(*logs(t).T).sum(), g, update, True)
    return problem, {"p": (0.05, 0.95), "mu": ([-3, -3], 3), "sd": ([0.5, 0.5], 3)}


@algorithm(
    "transpose without the conjugate",
    "phase conjugated",
    "intensities for amplitudes",
    "A'A taken for a multiple of I",
)
def phase_retrieval(slip=None):
    """Alternating projections for a complex signal (Gerchberg and Saxton, 1972)."""
    rng = np.random.default_rng(9)
    A = rng.normal(size=(16, 3)) + 1j * rng.normal(size=(16, 3))
    b = np.abs(A @ [1, 1j, -0.5] + 0.1 * rng.normal(size=16))

    def phase(a):
        return np.exp(1j * np.angle(A @ a))

    def g(x, a):
        return np.sum(np.abs(A @ x - b * phase(a)) ** 2)

    def update(a):
        target = b ** (2 if slip == "intensities for amplitudes" else 1) * phase(a)
        target = target.conj() if slip == "phase conjugated" else target
        H = A.T if slip == "transpose without the conjugate" else A.conj().T
        if slip == "A'A taken for a multiple of I":
            return H @ target / 32
        return np.linalg.solve(H @ A, H @ target)

    problem = custom(lambda x: np.sum((np.abs(A @ x) - b) ** 2), g, update)
    return problem, lambda rng: rng.normal(size=3) + 1j * rng.normal(size=3)


@algorithm(
    "clipped and rescaled",
    "linear term halved",
    right=["half the step", "constraint stated"],
)
def simplex(slip=None):
    """Projected gradient steps on the simplex (Duchi and others, 2008)."""
    rng = np.random.default_rng(10)
    Q, c = scatter(rng, 5), np.array([1, 0.6, -1, 0.3, 0.8])
    L = np.linalg.eigvalsh(Q)[-1]

    def f(x):
        return x @ Q @ x / 2 - c @ x

    def g(x, a):
        return f(a) + (Q @ a - c) @ (x - a) + L / 2 * np.sum((x - a) ** 2)

    def update(a):
        z = a - (Q @ a - (c / 2 if slip == "linear term halved" else c)) / L
        if slip == "clipped and rescaled":
            return z.clip(0) / z.clip(0).sum()
        x = (z - np.max((np.sort(z)[::-1].cumsum() - 1) / np.arange(1, 6))).clip(0)
        return (a + x) / 2 if slip == "half the step" else x

    def contains(x):
        return x.min() >= 0 and np.isclose(x.sum(), 1)

    stated = contains if slip == "constraint stated" else None
    return custom(f, g, update, contains=stated), lambda rng: rng.dirichlet(np.ones(5))


@algorithm("no conditional variance", "divided by n - 1", right=["no surrogate"])
def missing_cells(slip=None):
    """EM for a covariance matrix with gaps (Orchard and Woodbury, 1972)."""
    X = np.random.default_rng(1).normal(size=(100, 2)) @ [[0.5, 0.35], [0, 0.3]]
    full, first = X[25:], X[:25, :1]  # 25 cases lack their second cell

    def loglik(S, sums, n):
        return -(n * np.linalg.slogdet(S)[1] + np.trace(np.linalg.solve(S, sums))) / 2

    def f(S):
        return loglik(S, full.T @ full, 75) + loglik(S[:1, :1], first.T @ first, 25)

    def sums(A, gaps=25):
        Z = np.r_[full, first * A[0] / A[0, 0]]
        return Z.T @ Z + np.diag([0, gaps * np.linalg.det(A) / A[0, 0]])

    def update(A):
        gaps = 0 if slip == "no conditional variance" else 25
        return sums(A, gaps) / (100 - (slip == "divided by n - 1"))

    q = None if slip == "no surrogate" else lambda S, A: loglik(S, sums(A), 100)
    problem = custom(f, q, update, maximize=True, add_constant=True)
    return problem, lambda rng: scatter(rng, 2) + 0.3 * np.eye(2)  # all are too large


@pytest.mark.parametrize(("name", "form"), VARIANTS)
def test_a_right_algorithm_is_not_accused(name, form):
    for seed in range(3):
        report = check(*ALGORITHMS[name](form), seed)
        assert report, report


@pytest.mark.parametrize(("name", "slip"), SLIPS)
def test_a_slip_is_caught(name, slip):
    for seed in range(3):
        report = check(*ALGORITHMS[name](slip), seed)
        assert not report and report.diagnosis, report


@pytest.mark.parametrize(
    ("name", "slip", "said", "not_said"),
    [
        ("tyler", "trace normalized", "may include a rescaling", "Derive"),
        ("tyler", "no factor p", "never converge", "may be right"),
        ("mlem", "no division", "missing division", "sign"),
        ("mlem", "maximize forgotten", "pass maximize=True", "update"),
        ("logistic", "sign of the step", "sign is probably flipped", "maximize"),
        ("student", "Sigma never updated", "never changes Sigma", "division"),
    ],
)
def test_the_diagnosis_is_true(name, slip, said, not_said):
    diagnosis = check(*ALGORITHMS[name](slip)).diagnosis
    assert said in diagnosis and not_said not in diagnosis
