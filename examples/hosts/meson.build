# meson setup build && meson compile -C build && build/game
project('game', 'cpp')

subdir('shaders')  # its meson.build is a copy of the file that `dxbuild host meson` names

executable('game', 'main.cpp', dependencies: shaders_dep)
