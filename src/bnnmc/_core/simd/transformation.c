/* The mean and variance of an increasing, piecewise transformation of a normal, in closed form. */
#include "staged.h"

INLINE vec bounded_exponential(vec x) { return exponential(clamp(x, 700)); }

typedef struct {
    vec mean[STAGED], sd[STAGED], precision[STAGED];
    ptrdiff_t count;
} normals;

/* One end of a piece: its standardised position z, exp(-z^2 / 2), and the probability of the tail
   beyond it, negated if that is a lower tail. */
typedef struct {
    vec z[STAGED], bell[STAGED], tail[STAGED];
} edge;

INLINE vec signed_tail(vec z, vec bell)
{
    vec tail = bell * scaled_tail(absolute(z));
    return choose((words)(z > 0), tail, -tail);
}

static void set_edge(edge *out, double place, const normals *of)
{
    ptrdiff_t count = of->count;
    if (isinf(place)) {
        STAGE out->z[j] = splat(copysign(1e100, place)), out->bell[j] = out->tail[j] = splat(0);
        return;
    }
    STAGE out->z[j] = clamp((place - of->mean[j]) * of->precision[j], 1e100);
    STAGE out->bell[j] = bell_at(out->z[j]);
    STAGE out->tail[j] = signed_tail(out->z[j], out->bell[j]);
}

/* E[exp(rate (Z - anchor)); Z in the piece]. Exponential tilting shifts the normal by rate * sd
   standard deviations. To avoid overflow, the exponential is only taken at points of the piece:
   its ends, and the shifted mean if that lies inside. */
static void tilted_masses(vec *out, const bnn_piece *piece, double rate, const edge *from,
                          const edge *to, const normals *of)
{
    ptrdiff_t count = of->count;
    STAGE {
        vec tilt = rate * of->sd[j];
        vec whole = bounded_exponential(rate * (of->mean[j] - piece->anchor) + tilt * tilt / 2);
        out[j] = only((words)(from->z[j] <= tilt) & (words)(to->z[j] > tilt), whole);
    }
    for (int side = 0; side < 2; side++) {
        double place = side ? piece->to : piece->from;
        if (isinf(place)) continue;
        const edge *end = side ? to : from;
        double height = (side ? -1 : 1) * exp(rate * (place - piece->anchor));
        STAGE out[j] += height * signed_tail(end->z[j] - rate * of->sd[j], end->bell[j]);
    }
}

/* The transformation of each mean, which is the median of the result. A median is within one sd
   of the mean, so a variance computed about it loses no digits to cancellation. */
static void set_medians(vec *out, const normals *of, const bnn_piece *pieces, ptrdiff_t n_pieces)
{
    ptrdiff_t count = of->count;
    STAGE out[j] = splat(0);
    for (const bnn_piece *piece = pieces; piece < pieces + n_pieces; piece++) {
        STAGE {
            vec run = of->mean[j] - piece->anchor;
            if (piece->rate != 0) run = bounded_exponential(piece->rate * run);
            words is_past = (words)(of->mean[j] > piece->from);
            out[j] = choose(is_past, piece->base + piece->size * run, out[j]);
        }
    }
}

/* The first moment, and unless `second` is NULL the second about `about`. */
static void set_moments(vec *first, vec *second, const vec *about, const normals *of,
                        const bnn_piece *pieces, ptrdiff_t n_pieces)
{
    ptrdiff_t count = of->count;
    edge edges[2], *from = edges, *to = edges + 1;
    vec once[STAGED], twice[STAGED];
    set_edge(from, -INFINITY, of);
    for (const bnn_piece *piece = pieces; piece < pieces + n_pieces; piece++) {
        set_edge(to, piece->to, of);
        if (piece->rate != 0) {
            tilted_masses(once, piece, piece->rate, from, to, of);
            if (second) tilted_masses(twice, piece, 2 * piece->rate, from, to, of);
        }
        STAGE {
            vec mass = only((words)(from->z[j] <= 0) & (words)(to->z[j] > 0), splat(1));
            mass += from->tail[j] - to->tail[j];
            /* The piece is a constant `base` plus a term with partial moments `rest`, `square`. */
            vec base = splat(piece->base), rest = {0}, square = {0};
            if (piece->rate != 0) {
                rest = piece->size * once[j];
                if (second) square = piece->size * piece->size * twice[j];
            } else if (piece->size != 0) {
                vec slope = piece->size * of->sd[j];
                vec ends = from->z[j] * from->bell[j] - to->z[j] * to->bell[j];
                base += piece->size * (of->mean[j] - piece->anchor);
                rest = BELL_PEAK * slope * (from->bell[j] - to->bell[j]);
                square = slope * slope * (mass + BELL_PEAK * ends);
            }
            first[j] += rest + mass * base;
            if (!second) continue;
            base -= about[j];
            second[j] += square + 2 * base * rest + mass * (base * base + piece->variance);
        }
        edge *spare = from;
        from = to, to = spare;
    }
}

static void moments(double *means, double *variances, const double *mean, const double *sd,
                    ptrdiff_t n, const bnn_piece *pieces, ptrdiff_t n_pieces)
{
    normals of;
    vec first[STAGED], second[STAGED], medians[STAGED];
    for (ptrdiff_t i = 0; i < n; i += STAGED * LANES) {
        ptrdiff_t left = n - i;
        ptrdiff_t count = of.count = left < STAGED * LANES ? (left + LANES - 1) / LANES : STAGED;
        STAGE {
            of.mean[j] = load_some(mean + i + j * LANES, left - j * LANES, 0);
            of.sd[j] = load_some(sd + i + j * LANES, left - j * LANES, 1);
            of.precision[j] = 1 / of.sd[j];
            first[j] = second[j] = splat(0);
        }
        if (variances) set_medians(medians, &of, pieces, n_pieces);
        set_moments(first, variances ? second : NULL, medians, &of, pieces, n_pieces);
        STAGE store_some(means + i + j * LANES, left - j * LANES, first[j]);
        if (!variances) continue;
        STAGE {
            vec gap = first[j] - medians[j], variance = larger(splat(0), second[j] - gap * gap);
            store_some(variances + i + j * LANES, left - j * LANES, variance);
        }
    }
}

const bnn_transformation_kernels TABLE(transformation) = {moments};
