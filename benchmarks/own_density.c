/* The densities of own_density.py, compiled so that many seeds are cheap.
 * Each gives the log-density at x, and its gradient in g unless that is NULL. p holds parameters. */
#include <math.h>

#define DENSITY(name) double name(int n, const double *x, double *g, const double *p)

static double squares(int n, const double *x)
{
    double total = 0;
    for (int i = 0; i < n; i++) total += x[i] * x[i];
    return total;
}

/* p: the correlation of every pair, the means, the sds. */
DENSITY(normal)
{
    const double *mean = p + 1, *sd = mean + n;
    double center = 0, total = 0;
    for (int i = 0; i < n; i++) center += (x[i] - mean[i]) / sd[i] / n;
    for (int i = 0; i < n; i++) {
        double z = (x[i] - mean[i]) / sd[i];
        double pull = (z - center) / (1 - p[0]) + center / (1 + (n - 1) * p[0]);
        total -= z * pull / 2;
        if (g) g[i] = -pull / sd[i];
    }
    return total;
}

/* p: the degrees of freedom. */
DENSITY(student)
{
    double r2 = squares(n, x);
    for (int i = 0; g && i < n; i++) g[i] = -(p[0] + n) * x[i] / (p[0] + r2);
    return -(p[0] + n) / 2 * log1p(r2 / p[0]);
}

/* p: the shape and the scale. */
DENSITY(gamma_density)
{
    if (g) g[0] = (p[0] - 1) / x[0] - 1 / p[1];
    return x[0] > 0 ? (p[0] - 1) * log(x[0]) - x[0] / p[1] : -INFINITY;
}

DENSITY(beta)
{
    if (g) g[0] = (p[0] - 1) / x[0] - (p[1] - 1) / (1 - x[0]);
    return (p[0] - 1) * log(x[0]) + (p[1] - 1) * log1p(-x[0]);
}

DENSITY(half_normal)
{
    for (int i = 0; i < n; i++) {
        if (x[i] < 0) return -INFINITY;
        if (g) g[i] = -x[i];
    }
    return -squares(n, x) / 2;
}

/* p: the sd of x[0], which is the log variance of the others. */
DENSITY(funnel)
{
    double precision = exp(-x[0]), energy = precision * squares(n - 1, x + 1) / 2;
    for (int i = 1; g && i < n; i++) g[i] = -precision * x[i];
    if (g) g[0] = -x[0] / (p[0] * p[0]) - (n - 1) / 2.0 + energy;
    return -x[0] * x[0] / (2 * p[0] * p[0]) - (n - 1) * x[0] / 2 - energy;
}

/* p: the steepness of the valley's sides. */
DENSITY(rosenbrock)
{
    double off = x[1] - x[0] * x[0];
    if (g) g[0] = 1 - x[0] + 4 * p[0] * x[0] * off, g[1] = -2 * p[0] * off;
    return -(x[0] - 1) * (x[0] - 1) / 2 - p[0] * off * off;
}

/* p: the modes' distance from zero, and the sd of the lower one; the other's is 1. */
DENSITY(two_modes)
{
    double low = (x[0] + p[0]) / p[1], high = x[0] - p[0];
    double a = -low * low / 2 - log(p[1]), b = -high * high / 2, share = 1 / (1 + exp(b - a));
    if (g) g[0] = -share * low / p[1] - (1 - share) * high;
    return fmax(a, b) + log1p(exp(-fabs(a - b)));
}

/* x: tau ~ half-Cauchy(5), mu ~ N(0, 5^2), the schools. p: whether centred, estimates, errors. */
DENSITY(eight_schools)
{
    double tau = x[0], mu = x[1], total = -log1p(tau * tau / 25) - mu * mu / 50;
    if (g) g[0] = -2 * tau / (25 + tau * tau), g[1] = -mu / 25;
    for (int i = 0; i < 8; i++) {
        double z = p[0] ? (x[2 + i] - mu) / tau : x[2 + i];
        double misfit = (p[1 + i] - mu - tau * z) / p[9 + i], pull = misfit / p[9 + i];
        total -= (z * z + misfit * misfit) / 2 + p[0] * log(tau);
        if (!g) continue;
        g[0] += p[0] ? (z * z - 1) / tau : pull * z;
        g[1] += p[0] ? z / tau : pull;
        g[2 + i] = p[0] ? pull - z / tau : pull * tau - z;
    }
    return total;
}
