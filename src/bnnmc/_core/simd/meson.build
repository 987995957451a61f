# One source, built for each instruction set and precision. Strict C11 turns FMA off by itself.
simd_args = cc.get_supported_arguments('-ffp-contract=fast', '-fno-math-errno', '-Wno-psabi')
instruction_sets = {'baseline': ['-DBNN_BYTES=16']}
dispatch_args = []
if host_machine.cpu_family() == 'x86_64'
  # Windows aligns the stack to 16 bytes only, and MinGW's gcc would spill wide vectors as if to more.
  wide_args = host_machine.system() == 'windows' ? cc.get_supported_arguments('-Wa,-muse-unaligned-vector-move') : []
  instruction_sets += {
    'avx2': ['-DBNN_BYTES=32', '-mavx2', '-mfma'] + wide_args
      + cc.get_supported_arguments('-mno-avx256-split-unaligned-load', '-mno-avx256-split-unaligned-store'),
    'avx512': ['-DBNN_BYTES=64', '-mavx512f', '-mavx512dq', '-mfma'] + wide_args,
  }
  dispatch_args = ['-DBNN_X86']
  if get_option('emulate_avx512')
    instruction_sets += {'avx512': ['-DBNN_BYTES=64', '-DBNN_PORTABLE']}
    dispatch_args += ['-DBNN_EMULATE_AVX512']
  endif
endif

simd_builds = []
foreach isa, isa_args : instruction_sets
  foreach bits, sources : {'32': ['tile.c', 'random.c'], '64': ['tile.c', 'array.c', 'noise.c', 'warp.c']}
    simd_builds += static_library(
      isa + '_' + bits, sources, 'units.c', 'latent.c', 'classes.c',
      c_args: simd_args + isa_args + ['-DBNN_ISA=' + isa, '-DBNN_BITS=' + bits],
      gnu_symbol_visibility: 'hidden',
    )
  endforeach
endforeach

simd = static_library(
  'simd', 'dispatch.c',
  c_args: dispatch_args, link_with: simd_builds, gnu_symbol_visibility: 'hidden',
)
