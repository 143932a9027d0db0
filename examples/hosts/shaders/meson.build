# Builds the dxbuild.toml beside this file. Enter its folder with subdir(), and give `shaders_dep` to each
# target that includes a shader's header.

shaders_config = get_option('buildtype') == 'debug' ? 'debug' : 'release'

shaders_stamp = custom_target(
  'shaders',
  input: 'dxbuild.toml',
  output: 'shaders.stamp.h',
  depfile: 'shaders.d',
  command: [
    find_program('dxbuild'), 'build', '-C', '@INPUT@', '--config', shaders_config, '--out', '@OUTDIR@',
    '--stamp', '@OUTPUT@', '--depfile', '@DEPFILE@',
  ],
  build_by_default: true,
)

# Meson cannot declare outputs in a subfolder, so Ninja would see a changed header one build late.
# Including the stamp, which is empty, makes the compile follow dxbuild at once.
shaders_include = meson.get_compiler('cpp').get_argument_syntax() == 'msvc' ? '/FI' : '-include'
shaders_dep = declare_dependency(
  sources: shaders_stamp,
  include_directories: include_directories('.'),
  compile_args: [shaders_include + 'shaders.stamp.h', '-I' + meson.current_build_dir() / shaders_config],
)
