/* A first layer and linear path whose sparse inputs cost only their unusual cells. For those,
   units lie across the lanes, so a panel of rows is transposed on its way in or out. */
#include "vector.h"

extern const bnn_tile_kernels TABLE(tile);

#define UNROLL_LANES _Pragma("GCC unroll 16")
#define TWO(f, s, k) f(s, k), f(s, k + 1)
#define FOUR(f, s, k) TWO(f, s, k), TWO(f, s, k + 2)
#define EIGHT(f, s, k) FOUR(f, s, k), FOUR(f, s, k + 4)
#if LANES == 2
#define EACH_LANE(f, s) TWO(f, s, 0)
#elif LANES == 4
#define EACH_LANE(f, s) FOUR(f, s, 0)
#elif LANES == 8
#define EACH_LANE(f, s) EIGHT(f, s, 0)
#else
#define EACH_LANE(f, s) EIGHT(f, s, 0), EIGHT(f, s, 8)
#endif
#define UPPER_ROW(s, k) ((k) & (s) ? LANES + (k) - (s) : (k))
#define LOWER_ROW(s, k) ((k) & (s) ? LANES + (k) : (k) + (s))

/* Exchanges the two off-diagonal s x s blocks of every 2s x 2s one. */
#define SWAP_BLOCKS(s)                                             \
    UNROLL_LANES for (int k = 0; k < LANES; k++) if (!(k & s)) {   \
        vec a = x[k], b = x[k + s];                                \
        x[k] = SHUFFLE(a, b, EACH_LANE(UPPER_ROW, s));             \
        x[k + s] = SHUFFLE(a, b, EACH_LANE(LOWER_ROW, s));         \
    }

INLINE void transpose(vec x[LANES])
{
    SWAP_BLOCKS(1)
#if LANES > 2
    SWAP_BLOCKS(2)
#endif
#if LANES > 4
    SWAP_BLOCKS(4)
#endif
#if LANES > 8
    SWAP_BLOCKS(8)
#endif
}

/* Up to this many lines, such as the one by which a linear path overfills a vector, are quicker
   to move singly. */
enum { FEW_LINES = LANES / 8 };

/* Between `count` lines, of LANES columns, and LANES rows. Rows are set, and lines added to. */
INLINE void exchange(real *rows, ptrdiff_t width, real *lines, ptrdiff_t stride, ptrdiff_t count,
                     int to_rows)
{
    vec x[LANES];
    for (; count > FEW_LINES; count -= LANES, rows += LANES, lines += LANES * stride) {
        UNROLL_LANES for (int k = 0; k < LANES; k++)
            x[k] = !to_rows ? load(rows + k * width) : k < count ? load(lines + k * stride) : splat(0);
        transpose(x);
        UNROLL_LANES for (int k = 0; k < LANES; k++) {
            if (to_rows) store(rows + k * width, x[k]);
            else if (k < count) store(lines + k * stride, load(lines + k * stride) + x[k]);
        }
    }
    for (; count > 0; count--, rows++, lines += stride) {
        UNROLL_LANES for (int k = 0; k < LANES; k++) {
            if (to_rows) rows[k * width] = lines[k];
            else lines[k] += rows[k * width];
        }
    }
}

INLINE void add_cells_of(real *to, const real *from, const bnn_sparse_layer *layer, ptrdiff_t panel,
                         ptrdiff_t width, int to_rows)
{
    const bnn_cell *cell = layer->cells + layer->starts[panel];
    const bnn_cell *end = layer->cells + layer->starts[panel + 1];
    const real *value = (const real *)layer->values + layer->starts[panel];
    for (; cell < end; cell++) {
        real *out = to + (to_rows ? cell->row : cell->line) * width;
        const real *in = from + (to_rows ? cell->line : cell->row) * width;
        vec factor = splat(*value++);
        for (ptrdiff_t j = 0; j < width; j += LANES) store(out + j, load(out + j) + factor * load(in + j));
    }
}

/* For each unusual cell, adds a multiple of its line's numbers to its row's, or the reverse. */
INLINE void add_cells(real *to, const real *from, const bnn_sparse_layer *layer, ptrdiff_t panel,
                      int to_rows)
{
    switch (layer->width / LANES) {
    case 1: add_cells_of(to, from, layer, panel, LANES, to_rows); break;
    case 2: add_cells_of(to, from, layer, panel, 2 * LANES, to_rows); break;
    case 3: add_cells_of(to, from, layer, panel, 3 * LANES, to_rows); break;
    default: add_cells_of(to, from, layer, panel, layer->width, to_rows);
    }
}

INLINE void copy(real *to, const real *from, ptrdiff_t n)
{
    for (; n >= PART; n -= PART, to += PART, from += PART) memcpy(to, from, sizeof(vec128));
    UNROLL for (int k = 0; k < PART - 1; k++) if (k < n) to[k] = from[k];
}

static void set_weights(const bnn_sparse_layer *shared, const void *of_units, const void *of_path)
{
    const bnn_sparse_layer layer = *shared;
    const ptrdiff_t n_inputs = layer.n_sparse + layer.n_dense, count = layer.n_linear + layer.n_units;
    const real *units = of_units, *path = of_path, *usual = layer.usual, *sparse = layer.weights;
    real *out = layer.weights;
    for (ptrdiff_t line = 0; line < n_inputs; out += line++ < layer.n_sparse ? layer.width : count) {
        copy(out, path + layer.inputs[line] * layer.n_linear, layer.n_linear);
        copy(out + layer.n_linear, units + layer.inputs[line] * layer.n_units, layer.n_units);
    }
    /* The usual values contribute the same to every row, so that is added to the biases. */
    for (ptrdiff_t j = 0; j < layer.width; j += LANES) {
        vec total = {0};
        for (ptrdiff_t line = 0; line < layer.n_sparse; line++)
            total += usual[line] * load(sparse + line * layer.width + j);
        store(out + j, total);
    }
    for (ptrdiff_t j = 0; j < layer.n_units; j++)
        out[layer.n_linear + j] += units[n_inputs * layer.n_units + j];
}

#define PANELS for (ptrdiff_t first = 0; first < tile.columns; first += BNN_PANEL_ROWS, panel++)
#define PANEL_COLUMNS \
    for (ptrdiff_t c = 0; c < BNN_PANEL_ROWS && first + c < tile.columns; c += LANES)

static void forward(bnn_tile tile, void *above, const void *inputs, const bnn_sparse_layer *layer,
                    ptrdiff_t panel, int activation, void *scratch)
{
    const ptrdiff_t count = layer->n_linear + layer->n_units, width = layer->width;
    const real *dense = (const real *)layer->weights + layer->n_sparse * width;
    real *rows = scratch, *lines = above;
    /* The biases multiply the inputs' line of ones, since there may be no other dense line. */
    TABLE(tile).forward(tile, lines, (const real *)inputs + layer->n_sparse * tile.stride, dense,
                        NULL, layer->n_dense + 1, count, BNN_LINEAR);
    PANELS {
        memset(rows, 0, BNN_PANEL_ROWS * width * sizeof(real));
        add_cells(rows, layer->weights, layer, panel, 1);
        PANEL_COLUMNS exchange(rows + c * width, width, lines + first + c, tile.stride, count, 0);
    }
    TABLE(tile).activate(tile, lines + layer->n_linear * tile.stride, layer->n_units, activation);
}

typedef real real4 __attribute__((vector_size(4 * sizeof(real))));

/* to += values + factor * more */
INLINE void add_sums(double *to, const real *values, double factor, const double *more, ptrdiff_t n)
{
    for (; n >= 4; n -= 4, to += 4, values += 4, more += 4) {
        real4 narrow;
        double4 total, other;
        memcpy(&narrow, values, sizeof narrow);
        memcpy(&other, more, sizeof other);
        memcpy(&total, to, sizeof total);
        total += (double4){narrow[0], narrow[1], narrow[2], narrow[3]} + factor * other;
        memcpy(to, &total, sizeof total);
    }
    UNROLL for (int k = 0; k < 3; k++) if (k < n) to[k] += values[k] + factor * more[k];
}

static void gradient(bnn_tile tile, double *of_units, double *of_path, void *above,
                     const void *inputs, const bnn_sparse_layer *shared, ptrdiff_t panel,
                     void *scratch)
{
    const bnn_sparse_layer layer = *shared;
    const ptrdiff_t n_linear = layer.n_linear, n_units = layer.n_units, count = n_linear + n_units;
    const ptrdiff_t width = layer.width;
    real *rows = scratch, *sparse = rows + BNN_PANEL_ROWS * width, *lines = above;
    double *dense = (double *)(sparse + layer.n_sparse * width);
    const double *of_biases = dense + layer.n_dense * count;
    memset(rows, 0, (const char *)(of_biases + count) - (const char *)rows);
    TABLE(tile).outer(tile, dense, (const real *)inputs + layer.n_sparse * tile.stride, lines,
                      layer.n_dense + 1, count);
    PANELS {
        PANEL_COLUMNS exchange(rows + c * width, width, lines + first + c, tile.stride, count, 1);
        add_cells(sparse, rows, &layer, panel, 0);
    }
    for (ptrdiff_t line = 0; line < layer.n_sparse; line++, sparse += width) {
        double usual = ((const real *)layer.usual)[line];
        ptrdiff_t input = layer.inputs[line];
        add_sums(of_path + input * n_linear, sparse, usual, of_biases, n_linear);
        add_sums(of_units + input * n_units, sparse + n_linear, usual, of_biases + n_linear, n_units);
    }
    for (ptrdiff_t line = 0; line <= layer.n_dense; line++, dense += count) {
        ptrdiff_t input = layer.inputs[layer.n_sparse + line];
        for (ptrdiff_t j = 0; j < n_linear && line < layer.n_dense; j++)
            of_path[input * n_linear + j] += dense[j];
        for (ptrdiff_t j = 0; j < n_units; j++) of_units[input * n_units + j] += dense[n_linear + j];
    }
}

const bnn_sparse_kernels TABLE(sparse) = {set_weights, forward, gradient};
