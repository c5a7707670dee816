"""Writes tails.tsv: ln p of each distribution's tail, from mpmath at 60 digits."""

from pathlib import Path

import mpmath as mp

mp.mp.dps = 60


def beta_tail(a, b, odds):
    """I_x(a, b) at x = 1 / (1 + odds), by its series of positive terms."""
    x, y = 1 / (1 + odds), odds / (1 + odds)

    def series(a, b, x, y):
        total = mp.hyp2f1(a + b, 1, a + 1, x, maxterms=10**6)
        return x**a * y**b / (a * mp.beta(a, b)) * total

    if y * (a + b) < b + 40 and y < 0.5:
        return 1 - series(b, a, y, x)
    return series(a, b, x, y)


def rows():
    for z in [1e-9, 0.1, 0.49, 0.7, 2, 8, 29.9, 30.1, 33, 38.5, 63, 1e3, 1e6]:
        yield "normal", z, 0, 0, mp.erfc(mp.mpf(z) / mp.sqrt(2))
    for df in [1, 2.5, 7, 29, 31, 400.5, 1e4]:
        for t in [1e-6, 0.3, 1.7, 1.8, 4, 40, 1e3, 1e20]:
            yield "t", t, df, 0, beta_tail(mp.mpf(df) / 2, 0.5, mp.mpf(t) ** 2 / df)
    for t in [0.3, 1.7, 1.8, 4, 8]:
        yield "t", t, 2e6, 0, beta_tail(mp.mpf(1e6), 0.5, mp.mpf(t) ** 2 / 2e6)
    for df in [1, 2, 3, 9, 40.5, 1999]:
        for ratio in [1e-6, 0.4, 0.99, 1.1, 3, 50, 1e4]:
            x = ratio * df
            tail = mp.gammainc(mp.mpf(df) / 2, mp.mpf(x) / 2, regularized=True)
            yield "chi_square", x, df, 0, tail
    for top, bottom in [(1, 4), (2, 9.5), (9, 2690), (50, 3), (200, 300)]:
        for x in [1e-3, 0.8, 1.3, 5, 300, 1e9]:
            odds = mp.mpf(x) * top / bottom
            tail = beta_tail(mp.mpf(bottom) / 2, mp.mpf(top) / 2, odds)
            yield "f", x, top, bottom, tail


lines = [f"{n}\t{x}\t{a}\t{b}\t{float(mp.log(p))}\n" for n, x, a, b, p in rows()]
Path(__file__).with_suffix(".tsv").write_text("".join(lines))
