from libc.stdint cimport int32_t, int64_t, uint64_t


cdef extern from "simd/kernels.h" nogil:
    enum:
        LINEAR "BNN_LINEAR"
        TANH "BNN_TANH"
        COARSE_TANH "BNN_COARSE_TANH"
        LOGISTIC "BNN_LOGISTIC"
        RELU "BNN_RELU"
        GENERATORS "BNN_GENERATORS"
        PANEL_ROWS "BNN_PANEL_ROWS"
        ROW_LINES "BNN_ROW_LINES"
        NOISE_VECTORS "BNN_NOISE_VECTORS"
        MOST_COMPONENTS "BNN_MOST_COMPONENTS"
        LOGIT_GAIN "BNN_LOGIT_GAIN"
        LARGEST_LOG_SCALE "BNN_LARGEST_LOG_SCALE"
        FEW_TERMS "BNN_FEW_TERMS"
        MANY_TERMS "BNN_MANY_TERMS"
        COMPONENT_GRAIN "BNN_COMPONENT_GRAIN"

    ctypedef struct Tile "bnn_tile":
        Py_ssize_t columns
        Py_ssize_t stride

    ctypedef struct TileKernels "bnn_tile_kernels":
        Py_ssize_t lanes
        Py_ssize_t itemsize
        void (*forward)(
            Tile, void*, const void*, const void*, const void*, Py_ssize_t, Py_ssize_t, int
        ) noexcept nogil
        void (*backward)(
            Tile, void*, const void*, const void*, Py_ssize_t, Py_ssize_t, int
        ) noexcept nogil
        void (*outer)(
            Tile, double*, const void*, const void*, Py_ssize_t, Py_ssize_t
        ) noexcept nogil
        double (*residual)(void*, const void*, const void*, double, Py_ssize_t) noexcept nogil
        void (*from_double)(void*, const double*, Py_ssize_t) noexcept nogil
        void (*to_double)(double*, const void*, Py_ssize_t) noexcept nogil

    ctypedef struct Cell "bnn_cell":
        pass

    ctypedef struct SparseLayer "bnn_sparse_layer":
        Py_ssize_t n_sparse, n_dense, n_linear, n_units, width
        const int64_t* inputs
        const void* usual
        const int64_t* starts
        const Cell* cells
        const void* values
        void* weights

    ctypedef struct SparseKernels "bnn_sparse_kernels":
        void (*set_weights)(const SparseLayer*, const void*, const void*) noexcept nogil
        void (*forward)(
            Tile, void*, const void*, const SparseLayer*, Py_ssize_t, int, void*
        ) noexcept nogil
        void (*gradient)(
            Tile, double*, double*, void*, const void*, const SparseLayer*, Py_ssize_t, void*
        ) noexcept nogil

    ctypedef struct ArrayKernels "bnn_array_kernels":
        double (*dot)(const double*, const double*, Py_ssize_t) noexcept nogil
        double (*weighted_squares)(const double*, const double*, Py_ssize_t) noexcept nogil
        void (*add_scaled)(double*, double, const double*, Py_ssize_t) noexcept nogil
        void (*add_product)(
            double*, const double*, double, const double*, const double*, Py_ssize_t
        ) noexcept nogil
        void (*add_matrix_product)(
            double*, double, const double*, const double*, Py_ssize_t, Py_ssize_t
        ) noexcept nogil
        void (*eliminate)(
            double*, double, const double*, Py_ssize_t, const double*, Py_ssize_t, Py_ssize_t,
            Py_ssize_t,
        ) noexcept nogil
        void (*advance_rows)(double*, double*, double, double, double, int) noexcept nogil
        void (*project)(double*, double*, const double*, const double*, int, int) noexcept nogil
        void (*downdate)(
            double*, double*, double, const double*, const double*, int, int
        ) noexcept nogil
        double (*add_then_dot)(double*, double, const double*, const double*, int) noexcept nogil
        double (*jeffreys_energy)(const double*, double, Py_ssize_t) noexcept nogil
        void (*normal_mixture)(
            double*, double, const double*, const double*, const double*, Py_ssize_t
        ) noexcept nogil

    ctypedef struct RandomKernels "bnn_random_kernels":
        void (*bits)(uint64_t*, uint64_t*, Py_ssize_t) noexcept nogil
        void (*normals)(uint64_t*, double*, Py_ssize_t) noexcept nogil

    ctypedef struct AdamStep "bnn_adam":
        double rate, decay, mean_gain, square_gain, least_square

    ctypedef struct Strided "bnn_strided":
        const void* entries
        Py_ssize_t rows, columns, row_step, column_step

    ctypedef struct Sparse "bnn_sparse":
        Py_ssize_t rows
        ptrdiff_t* ends
        int32_t* places
        void* values

    ctypedef struct UnitKernels "bnn_unit_kernels":
        void (*logistic)(void*, const void*, Py_ssize_t) noexcept nogil
        void (*bernoulli)(void*, void*, const void*, const void*, Py_ssize_t) noexcept nogil
        double (*softplus_sum)(const void*, const void*, Py_ssize_t) noexcept nogil
        void (*adam)(void*, void*, void*, const void*, Py_ssize_t, AdamStep) noexcept nogil
        int (*compress)(Sparse*, Strided, Py_ssize_t) noexcept nogil
        Py_ssize_t panel_width
        void (*pack)(void*, Strided, Py_ssize_t) noexcept nogil
        void (*panel_product)(
            void*, const Sparse*, const void*, Py_ssize_t, Py_ssize_t
        ) noexcept nogil

    ctypedef struct LatentShape "bnn_latent":
        int n_components, varying, intervals
        Py_ssize_t gap
        double gain, spread, log_ceiling
        double* offset
        double* log_sd
        double* logit

    ctypedef struct LatentKernels "bnn_latent_kernels":
        double (*energy)(
            Tile, void*, const void*, const LatentShape*, double, void*
        ) noexcept nogil

    ctypedef struct ClassKernels "bnn_class_kernels":
        double (*energy)(Tile, void*, const void*, int, double, void*) noexcept nogil
        double (*ordered)(Tile, void*, const void*, double, void*) noexcept nogil

    ctypedef struct EllipticalShape "bnn_elliptical":
        Py_ssize_t n_targets
        int heteroscedastic, has_errors
        double df, log_determinant
        const double* matrix
        const double* factor

    ctypedef struct NoiseKernels "bnn_noise_kernels":
        double (*elliptical)(
            Tile, double*, const double*, const EllipticalShape*, double, double*, void*
        ) noexcept nogil
        double (*laplace)(
            Tile, double*, const double*, Py_ssize_t, const double*, const double*, double, double*
        ) noexcept nogil

    ctypedef struct Piece "bnn_piece":
        pass

    ctypedef struct TransformationKernels "bnn_transformation_kernels":
        void (*moments)(
            double*, double*, const double*, const double*, Py_ssize_t, const Piece*, Py_ssize_t
        ) noexcept nogil

    ctypedef struct Components "bnn_components":
        const double* mean
        const double* sd
        const double* weight
        Py_ssize_t n

    ctypedef struct Extent "bnn_extent":
        double first, second, least, greatest, widest

    ctypedef struct MixtureKernels "bnn_mixture_kernels":
        void (*extent)(Extent*, Components, double) noexcept nogil
        void (*series)(double*, int, Components, double, double, double) noexcept nogil

    ctypedef struct InstructionSet "bnn_instruction_set":
        const char* name
        const TileKernels* float32
        const TileKernels* float64
        const SparseKernels* sparse32
        const SparseKernels* sparse64
        const ArrayKernels* array
        const RandomKernels* random
        const UnitKernels* units32
        const UnitKernels* units64
        const LatentKernels* latent32
        const LatentKernels* latent64
        const ClassKernels* classes32
        const ClassKernels* classes64
        const NoiseKernels* noise
        const TransformationKernels* transformation
        const MixtureKernels* mixture


cdef const InstructionSet* active
cdef const ArrayKernels* arrays

cdef const TileKernels* tile_kernels(str dtype) except NULL
