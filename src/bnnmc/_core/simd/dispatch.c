/* Finds the instruction sets that both the processor and the operating system support. */
#include "kernels.h"

#define INSTRUCTION_SET(isa)                                                                  \
    extern const bnn_tile_kernels bnn_tile32_##isa, bnn_tile64_##isa;                         \
    extern const bnn_sparse_kernels bnn_sparse32_##isa, bnn_sparse64_##isa;                   \
    extern const bnn_array_kernels bnn_array64_##isa;                                         \
    extern const bnn_random_kernels bnn_random32_##isa;                                       \
    extern const bnn_unit_kernels bnn_units32_##isa, bnn_units64_##isa;                       \
    extern const bnn_latent_kernels bnn_latent32_##isa, bnn_latent64_##isa;                   \
    extern const bnn_class_kernels bnn_classes32_##isa, bnn_classes64_##isa;                  \
    extern const bnn_noise_kernels bnn_noise64_##isa;                                         \
    extern const bnn_transformation_kernels bnn_transformation64_##isa;                       \
    extern const bnn_mixture_kernels bnn_mixture64_##isa;                                     \
    static const bnn_instruction_set isa = {#isa, &bnn_tile32_##isa, &bnn_tile64_##isa,       \
                                            &bnn_sparse32_##isa, &bnn_sparse64_##isa,         \
                                            &bnn_array64_##isa, &bnn_random32_##isa,          \
                                            &bnn_units32_##isa, &bnn_units64_##isa,           \
                                            &bnn_latent32_##isa, &bnn_latent64_##isa,         \
                                            &bnn_classes32_##isa, &bnn_classes64_##isa,       \
                                            &bnn_noise64_##isa, &bnn_transformation64_##isa,  \
                                            &bnn_mixture64_##isa}

INSTRUCTION_SET(baseline);

#ifdef BNN_X86
INSTRUCTION_SET(avx2);
INSTRUCTION_SET(avx512);
#endif

const bnn_instruction_set *bnn_supported(int index)
{
    if (index == 0) return &baseline;
#ifdef BNN_X86
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return NULL;
    if (index == 1) return &avx2;
#ifdef BNN_EMULATE_AVX512
    if (index == 2) return &avx512;
#endif
    if (index == 2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq"))
        return &avx512;
#endif
    return NULL;
}
