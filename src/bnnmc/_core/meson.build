subdir('simd')

# Every module has a .pyx and a .pyi; a .pxd is its contract with the other modules.
core_modules = {
  'base': [
    'buffers',
    'kernels',
    'linalg',
    'random',
    'slice_sampling',
    'special',
    'work_queue',
  ],
  'network': [
    'lookups',
    'one_row',
    'perceptron',
    'prior',
    'sparse',
  ],
  'likelihoods': [
    'binomial',
    'categorical',
    'counts',
    'covariance',
    'elliptical',
    'intervals',
    'laplace',
    'latent',
    'likelihood',
    'mixtures',
    'ordinal',
    'quantiles',
  ],
  'effects': [
    'dynamics',
    'effect',
    'following',
    'gibbs',
    'kalman',
    'paths',
    'process',
  ],
  'targets': [
    'basis',
    'collapsed',
    'curvature',
    'function',
    'kronecker',
    'metric',
    'noncentered',
    'posterior',
    'readout',
    'reparameterization',
    'saturated',
    'sweep',
    'target',
    'unitwise',
    'weighing',
  ],
  'samplers': [
    'chain',
    'descent',
    'hmc',
    'metropolis',
    'population',
    'transition',
  ],
  'classical': [
    'moves',
    'spins',
    'units',
    'walk',
  ],
}

cython_args = ['-I', meson.project_source_root() / 'src']
foreach directive : [
  'language_level=3', 'boundscheck=False', 'wraparound=False', 'cdivision=True',
  'auto_pickle=False', 'binding=False',
]
  cython_args += ['-X', directive]
endforeach

# Meson builds them all in one folder, so no two may share a name.
foreach folder, names : core_modules
  package = 'bnnmc/_core' / folder
  foreach name : names
    py.extension_module(
      name, folder / name + '.pyx',
      cython_args: cython_args + ['--module-name', 'bnnmc._core.@0@.@1@'.format(folder, name)],
      c_args: cc.get_supported_arguments('-fno-math-errno'),
      include_directories: include_directories('.'),
      link_with: name == 'kernels' ? simd : [],
      dependencies: cc.find_library('m', required: false),
      limited_api: '3.11',
      install: true,
      subdir: package,
    )
    py.install_sources(folder / name + '.pyi', subdir: package)
  endforeach
  py.install_sources(folder / '__init__.py', subdir: package)
endforeach
py.install_sources('__init__.py', subdir: 'bnnmc/_core')
