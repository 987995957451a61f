/* Moments of a piecewise function of normal variables, in closed form. */
#include "normal.h"

/* The density counts as zero from this many sds out, where it is about to leave normal numbers. */
#define VANISHING 37

INLINE vec bounded_exponential(vec x) { return exponential(clamp(x, 700)); }
INLINE vec only(words mask, vec x) { return (vec)(mask & (words)x); }

/* A piece's end, in sds from the mean; exp(-z^2 / 2); and the mass beyond it, negated if below. */
typedef struct {
    vec z, bell, tail;
} edge;

INLINE vec signed_tail(vec z, vec bell)
{
    vec tail = bell * scaled_tail(absolute(z));
    return choose((words)(z > 0), tail, -tail);
}

INLINE edge edge_at(double place, vec mean, vec precision)
{
    if (isinf(place)) return (edge){splat(copysign(1e100, place)), splat(0), splat(0)};
    vec z = clamp((place - mean) * precision, 1e100);
    vec bell = only((words)(absolute(z) < VANISHING), bounded_exponential(-z * z / 2));
    return (edge){z, bell, signed_tail(z, bell)};
}

/* Of exp(rate (Z - anchor)) over the piece. Tilting moves the normal by rate * sd sds, and each
   term is formed where it is bounded: at an end, or at a tilted mean that lies within. */
INLINE vec tilted_mass(const bnn_piece *piece, double rate, edge from, edge to, vec mean, vec sd)
{
    vec tilt = rate * sd, a = from.z - tilt, b = to.z - tilt;
    vec whole = bounded_exponential(rate * (mean - piece->anchor) + tilt * tilt / 2);
    vec total = only((words)(a <= 0) & (words)(b > 0), whole);
    if (!isinf(piece->from)) total += exp(rate * (piece->from - piece->anchor)) * signed_tail(a, from.bell);
    if (!isinf(piece->to)) total -= exp(rate * (piece->to - piece->anchor)) * signed_tail(b, to.bell);
    return total;
}

INLINE vec moment(vec mean, vec sd, vec about, const bnn_piece *pieces, ptrdiff_t n_pieces,
                  int second)
{
    vec precision = 1 / sd, total = splat(0);
    edge from = edge_at(-INFINITY, mean, precision);
    for (const bnn_piece *piece = pieces; piece < pieces + n_pieces; piece++) {
        edge to = edge_at(piece->to, mean, precision);
        vec mass = only((words)(from.z <= 0) & (words)(to.z > 0), splat(1)) + (from.tail - to.tail);
        vec base = piece->base - about;
        if (piece->rate != 0) {
            vec once = piece->size * tilted_mass(piece, piece->rate, from, to, mean, sd);
            total += second ? 2 * base * once : once;
            if (second)
                total += piece->size * piece->size
                         * tilted_mass(piece, 2 * piece->rate, from, to, mean, sd);
        } else if (piece->size != 0) {
            vec slope = piece->size * sd, once = BELL_PEAK * slope * (from.bell - to.bell);
            base += piece->size * (mean - piece->anchor);
            total += second ? 2 * base * once : once;
            if (second)
                total += slope * slope * (mass + BELL_PEAK * (from.z * from.bell - to.z * to.bell));
        }
        total += mass * (second ? base * base + piece->variance : base);
        from = to;
    }
    return total;
}

static void moments(double *means, double *variances, const double *mean, const double *sd,
                    ptrdiff_t n, const bnn_piece *pieces, ptrdiff_t n_pieces)
{
    for (ptrdiff_t i = 0; i < n; i += LANES) {
        vec centre = load_some(mean + i, n - i, 0), spread = load_some(sd + i, n - i, 1);
        vec first = moment(centre, spread, splat(0), pieces, n_pieces, 0);
        store_some(means + i, n - i, first);
        if (variances) {
            vec second = moment(centre, spread, first, pieces, n_pieces, 1);
            store_some(variances + i, n - i, larger(splat(0), second));
        }
    }
}

const bnn_warp_kernels TABLE(warp) = {moments};
