# One source, built for each instruction set and precision. Strict C11 turns FMA off by itself.
# Left free, Clang fuses each copy of a loop differently, and a row's last bit depends on its place.
fusing = cc.get_id() == 'gcc' ? '-ffp-contract=fast' : '-ffp-contract=on'
simd_args = cc.get_supported_arguments(fusing, '-fno-math-errno', '-Wno-psabi')
instruction_sets = {'baseline': ['-DBNN_BYTES=16']}
dispatch_args = []
if host_machine.cpu_family() == 'x86_64'
  wide_args = []
  if host_machine.system() == 'windows' and cc.get_id() == 'gcc'
    # Windows aligns the stack to 16 bytes only, and gcc spills wide vectors as if to more (bug 54412).
    wide_args = ['-Wa,-muse-unaligned-vector-move']
    if not cc.has_multi_arguments(wide_args)
      error('bnnmc needs a MinGW-w64 with binutils 2.38 or later: with this one, AVX code would crash.')
    endif
  endif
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
  foreach bits, sources : {
    '32': ['tile.c', 'random.c'],
    '64': ['tile.c', 'array.c', 'noise.c', 'transformation.c', 'mixture.c'],
  }
    simd_builds += static_library(
      isa + '_' + bits, sources, 'units.c', 'latent.c', 'classes.c', 'sparse.c',
      c_args: simd_args + isa_args + ['-DBNN_ISA=' + isa, '-DBNN_BITS=' + bits],
      gnu_symbol_visibility: 'hidden',
    )
  endforeach
endforeach

simd = static_library(
  'simd', 'dispatch.c',
  c_args: dispatch_args, link_with: simd_builds, gnu_symbol_visibility: 'hidden',
)
