project(
  'bnnmc', 'c', 'cython',
  meson_version: '>=1.3',
  default_options: ['buildtype=release', 'c_std=c11'],
)

cc = meson.get_compiler('c')
# It is linked, since the test of the processor needs the compiler's own library.
extensions = '''
typedef int whole __attribute__((vector_size(16)));
typedef float real __attribute__((vector_size(16)));
int main(void)
{
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2")) return 0;
#endif
    return __builtin_convertvector((whole){0}, real)[0];
}
'''
if not cc.links(extensions, name: 'vector extensions')
  error(
    'bnnmc needs the vector extensions of GCC 9 or later, or of Clang, which '
    + '@0@ @1@ lacks. '.format(cc.get_id(), cc.version())
    + 'On Windows, install MinGW-w64 and set CC=gcc, or install a wheel: see docs/install.md.',
  )
endif
if host_machine.system() == 'windows'
  # Under strict C11, its math.h hides M_PI and the like.
  add_project_arguments('-D_USE_MATH_DEFINES', language: 'c')
endif
py = import('python').find_installation(pure: false)

subdir('src/bnnmc/_core')

# Meson takes no patterns, so the bytecode folders of a working tree are looked up.
bytecode = run_command(
  py, '-c', 'import glob; print(*glob.glob("**/__pycache__", root_dir="src/bnnmc", recursive=True))',
  check: true,
).stdout().split()
install_subdir(
  'src/bnnmc',
  install_dir: py.get_install_dir(),
  exclude_directories: ['_core'] + bytecode,
  install_tag: 'python-runtime',
)
install_subdir(
  'examples/data',
  install_dir: py.get_install_dir() / 'bnnmc' / 'datasets',
  strip_directory: true,
  install_tag: 'python-runtime',
)
