/* The tables of vector arithmetic that the Cython core calls. */
#ifndef BNNMC_KERNELS_H
#define BNNMC_KERNELS_H

#include <stddef.h>
#include <stdint.h>

/* BNN_COARSE_TANH is for forward passes only. It is within 1e-4 of tanh, and may be quicker. */
enum { BNN_LINEAR, BNN_TANH, BNN_LOGISTIC, BNN_RELU, BNN_COARSE_TANH };

/* Eight interleaved xoshiro256++ generators, whatever the vector width. */
enum { BNN_GENERATORS = 8 };

/* A tile is a matrix with one line for each unit and one column for each pattern. */
typedef struct {
    ptrdiff_t columns; /* in use; a multiple of the table's lanes */
    ptrdiff_t stride;  /* from one line to the next */
} bnn_tile;

/* Arithmetic on tiles of float32 or of float64. Weights are [n_in][n_out]; bias may be NULL. */
typedef struct {
    ptrdiff_t lanes;
    ptrdiff_t itemsize;
    /* above = activation(weights' below + bias) */
    void (*forward)(bnn_tile tile, void *above, const void *below, const void *weights,
                    const void *bias, ptrdiff_t n_in, ptrdiff_t n_out, int activation);
    /* below = (weights above) * slope, where below holds the activations on entry */
    void (*backward)(bnn_tile tile, void *below, const void *above, const void *weights,
                     ptrdiff_t n_in, ptrdiff_t n_out, int activation);
    /* sums[i][j] += left[i] . right[j] */
    void (*outer)(bnn_tile tile, double *sums, const void *left, const void *right,
                  ptrdiff_t n_left, ptrdiff_t n_right);
    /* line = scale * weight * (line - target); returns the sum of weight * (line - target)^2.
       Either of target and weight may be NULL. */
    double (*residual)(void *line, const void *target, const void *weight, double scale,
                       ptrdiff_t columns);
    void (*from_double)(void *out, const double *values, ptrdiff_t n);
    void (*to_double)(double *out, const void *values, ptrdiff_t n);
    void (*activate)(bnn_tile tile, void *lines, ptrdiff_t n_lines, int activation);
} bnn_tile_kernels;

/* A tile's rows are cut into panels. A cell is an entry of a sparse input that differs from that
   input's usual value; its row counts from the start of its panel. */
enum { BNN_PANEL_ROWS = 64 };

typedef struct {
    int32_t row, line;
} bnn_cell;

/* A first layer and linear path, for a tile whose lines are the sparse inputs, the dense ones, and
   ones. Its results are the path's lines, then the units'; width is their count in whole vectors. */
typedef struct {
    ptrdiff_t n_sparse, n_dense, n_linear, n_units, width;
    const int64_t *inputs; /* which input lies on each line */
    const void *usual;     /* value of each sparse line */
    const int64_t *starts; /* of each panel's unusual cells, and the end of the last */
    const bnn_cell *cells;
    const void *values; /* of those cells, minus the usual value */
    void *weights;      /* room for `width` weights for each line */
} bnn_sparse_layer;

/* `panel` is the index of the tile's first panel. Scratch holds `width` numbers for each row of a
   panel and each sparse line, and as many doubles for each other line. */
typedef struct {
    void (*set_weights)(const bnn_sparse_layer *layer, const void *of_units, const void *of_path);
    void (*forward)(bnn_tile tile, void *above, const void *inputs, const bnn_sparse_layer *layer,
                    ptrdiff_t panel, int activation, void *scratch);
    /* Adds to both gradients, from the derivatives in above. */
    void (*gradient)(bnn_tile tile, double *of_units, double *of_path, void *above,
                     const void *inputs, const bnn_sparse_layer *layer, ptrdiff_t panel,
                     void *scratch);
} bnn_sparse_kernels;

/* Arithmetic on float64 arrays of any length. */
typedef struct {
    double (*dot)(const double *a, const double *b, ptrdiff_t n);
    /* the sum of weight * x^2 */
    double (*weighted_squares)(const double *weight, const double *x, ptrdiff_t n);
    /* y += scale * x */
    void (*add_scaled)(double *y, double scale, const double *x, ptrdiff_t n);
    /* out = base + scale * a * b; base may be out, or NULL for zero */
    void (*add_product)(double *out, const double *base, double scale, const double *a,
                        const double *b, ptrdiff_t n);
    /* y[n][width] += scale * matrix[n][n] x[n][width] */
    void (*add_matrix_product)(double *y, double scale, const double *matrix, const double *x,
                               ptrdiff_t n, ptrdiff_t width);
    /* y = scale * (y - the sum of factors[k * step] x[k][...] over k < n), for rows `stride` apart */
    void (*eliminate)(double *y, double scale, const double *factors, ptrdiff_t step,
                      const double *x, ptrdiff_t stride, ptrdiff_t n, ptrdiff_t width);
    /* Of three rows of width 8 or 16: add reach times the second to the first, and multiply the
       others by damping and memory. sum = the first plus the third */
    void (*advance_rows)(double *rows, double *sum, double reach, double damping, double memory,
                         int width);
    /* The next two take a matrix of n rows and then a square, of width 8 or 16.
       y += the square times x; products = each of the n rows times x, and then y times x */
    void (*project)(double *y, double *products, const double *matrix, const double *x, int n,
                    int width);
    /* scaled = scale * x, whose multiples by the factors and then by x are taken off the rows */
    void (*downdate)(double *matrix, double *scaled, double scale, const double *factors,
                     const double *x, int n, int width);
    /* y += scale * x, which then gives its product with z; also of width 8 or 16 */
    double (*add_then_dot)(double *y, double scale, const double *x, const double *z, int width);
    /* the sum of log((x^2 + cutoff^2) / |x|) */
    double (*jeffreys_energy)(const double *x, double cutoff, ptrdiff_t n);
    /* out = the distribution function and density at y of a mixture of normals */
    void (*normal_mixture)(double *out, double y, const double *mean, const double *sd,
                           const double *weight, ptrdiff_t n);
} bnn_array_kernels;

/* Bulk random numbers. State is [4][BNN_GENERATORS]; n is a multiple of 32. */
typedef struct {
    void (*bits)(uint64_t *state, uint64_t *out, ptrdiff_t n);
    void (*normals)(uint64_t *state, double *out, ptrdiff_t n);
} bnn_random_kernels;

typedef struct {
    double rate, decay, mean_gain, square_gain, least_square;
} bnn_adam;

/* A matrix stored in full, whose entries may be mostly zero. */
typedef struct {
    const void *entries;
    ptrdiff_t rows, columns, row_step, column_step;
} bnn_strided;

/* A matrix's non-zero entries row by row: their columns, their values, and where each row ends. */
typedef struct {
    ptrdiff_t rows, *ends;
    int32_t *places;
    void *values;
} bnn_sparse;

/* Arithmetic on n binary units, or n weights, of float32 or of float64. */
typedef struct {
    /* line = logistic(line + bias) */
    void (*logistic)(void *line, const void *bias, ptrdiff_t n);
    /* The same, and states = 1 with that probability, else 0; states may be line. The random
       bits are as many as line's, rounded up to whole vectors. */
    void (*bernoulli)(void *states, void *line, const void *bias, const void *random, ptrdiff_t n);
    /* the sum of log(1 + exp(line + bias)) */
    double (*softplus_sum)(const void *line, const void *bias, ptrdiff_t n);
    /* one step of Adam up gradient - decay * values */
    void (*adam)(void *values, void *mean, void *square, const void *gradient, ptrdiff_t n,
                 bnn_adam step);
    /* Returns 0 if left has more than `most` non-zero entries. Out has room for a row more. */
    int (*compress)(bnn_sparse *out, bnn_strided left, ptrdiff_t most);
    /* A panel is this many columns of a matrix, copied side by side so that they stay in the cache.
       It is aligned to 64 bytes, and padded with zeros. */
    ptrdiff_t panel_width;
    /* the panel that starts at column `first`; one of right's steps is 1 */
    void (*pack)(void *panel, bnn_strided right, ptrdiff_t first);
    /* those columns of out = left right, which has `width` in all */
    void (*panel_product)(void *out, const bnn_sparse *left, const void *panel, ptrdiff_t first,
                          ptrdiff_t width);
} bnn_unit_kernels;

/* The lines of data for one target: the ends and width of each row's latent interval, a variance
   that is added to every component's, and the row's weight. */
enum { BNN_LOWER, BNN_UPPER, BNN_WIDTH, BNN_VARIANCE, BNN_WEIGHT, BNN_ROW_LINES };

/* Outputs that add to a logit are multiplied by BNN_LOGIT_GAIN, since the likelihood is less
   sensitive to a logit than to a log sd. */
enum { BNN_MOST_COMPONENTS = 3, BNN_LOGIT_GAIN = 3 };

/* A mixture of normals. If `varying`, further outputs, `gap` lines apart, add to its parameters.
   `intervals` is false if every value is exact, which allows a quicker loop. */
typedef struct {
    int n_components, varying, intervals;
    ptrdiff_t gap;
    double gain, spread; /* the factor on the further outputs, and the unit of the offsets */
    double log_ceiling;  /* the log of the largest sd that a component may have */
    double offset[BNN_MOST_COMPONENTS], log_sd[BNN_MOST_COMPONENTS], logit[BNN_MOST_COMPONENTS];
} bnn_latent;

/* Every likelihood's kernel has two modes. If `scale` is 0, it returns the weighted sum of -log
   likelihood, and writes each row's unweighted term to `each` unless that is NULL. Otherwise it
   overwrites the outputs with `scale` times the derivatives of that sum. */
typedef struct {
    double (*energy)(bnn_tile tile, void *outputs, const void *rows, const bnn_latent *shape,
                     double scale, void *each);
} bnn_latent_kernels;

/* The rows' lines are their weight and their label. One output is the log-odds of label 1. */
typedef struct {
    double (*energy)(bnn_tile tile, void *outputs, const void *rows, int n_outputs, double scale,
                     void *each);
    /* The same for ordered classes. The outputs are a logistic's location and its log scale, which
       counts up to BNN_LARGEST_LOG_SCALE. The rows are weights, and the classes' two edges. */
    double (*ordered)(bnn_tile tile, void *outputs, const void *rows, double scale, void *each);
} bnn_class_kernels;

enum { BNN_LARGEST_LOG_SCALE = 8 };

/* Gaussian noise, or Student's if df is not zero, with a scale matrix and its Cholesky factor. */
typedef struct {
    ptrdiff_t n_targets;
    int heteroscedastic, has_errors;
    double df, log_determinant;
    const double *matrix, *factor;
} bnn_elliptical;

enum { BNN_NOISE_VECTORS = 7 };

/* Targets that are NaN are integrated out. */
typedef struct {
    /* The rows' lines are their weight, log normaliser, count of missing targets, targets, and any
       error variances. Scratch is n_targets * (n_targets + BNN_NOISE_VECTORS) aligned blocks of 64
       bytes. */
    double (*elliptical)(bnn_tile tile, double *outputs, const double *rows,
                         const bnn_elliptical *shape, double scale, double *each, void *scratch);
    /* The rows' lines are their weight and targets. */
    double (*laplace)(bnn_tile tile, double *outputs, const double *rows, ptrdiff_t n_targets,
                      const double *rate, const double *log_peak, double scale, double *each);
} bnn_noise_kernels;

/* One piece of a transformation. For z between `from` and `to` it is
   base + size * exp(rate * (z - anchor)), or base + size * (z - anchor) if the rate is 0, plus
   independent noise of `variance`. */
typedef struct {
    double from, to, anchor, base, size, rate, variance;
} bnn_piece;

typedef struct {
    /* The mean and variance of f(Z) for each of n normals Z. The pieces of f cover the real line
       in order. `variances` may be NULL. */
    void (*moments)(double *means, double *variances, const double *mean, const double *sd,
                    ptrdiff_t n, const bnn_piece *pieces, ptrdiff_t n_pieces);
} bnn_transformation_kernels;

/* The two lengths of Taylor series that are compiled. */
enum { BNN_FEW_TERMS = 8, BNN_MANY_TERMS = 16 };
enum { BNN_COMPONENT_GRAIN = 8 };

/* Normals with weights. n is a multiple of BNN_COMPONENT_GRAIN. */
typedef struct {
    const double *mean, *sd, *weight;
    ptrdiff_t n;
} bnn_components;

/* A mixture's first two raw moments, the range of its components' means, and their largest sd. */
typedef struct {
    double first, second, least, greatest, widest;
} bnn_extent;

/* Both add to `out` one group of a mixture's components, whose weights sum to `group_weight` in
   the whole mixture. */
typedef struct {
    void (*extent)(bnn_extent *out, bnn_components components, double group_weight);
    /* The cdf at y + unit t is the sum of out[k] t^k for k < n, give or take out[n] t^n. */
    void (*series)(double *out, int n, bnn_components components, double group_weight, double y,
                   double unit);
} bnn_mixture_kernels;

typedef struct {
    const char *name;
    const bnn_tile_kernels *float32;
    const bnn_tile_kernels *float64;
    const bnn_sparse_kernels *sparse32, *sparse64;
    const bnn_array_kernels *array;
    const bnn_random_kernels *random;
    const bnn_unit_kernels *units32, *units64;
    const bnn_latent_kernels *latent32, *latent64;
    const bnn_class_kernels *classes32, *classes64;
    const bnn_noise_kernels *noise;
    const bnn_transformation_kernels *transformation;
    const bnn_mixture_kernels *mixture;
} bnn_instruction_set;

/* The sets that this processor runs, slowest first; NULL past the last. */
const bnn_instruction_set *bnn_supported(int index);

#endif
