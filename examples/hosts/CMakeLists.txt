# cmake -B build && cmake --build build && build/game
cmake_minimum_required(VERSION 3.21)
project(game CXX)

find_program(DXBUILD dxbuild REQUIRED)
execute_process(COMMAND "${DXBUILD}" host cmake OUTPUT_VARIABLE module ENCODING UTF8 OUTPUT_STRIP_TRAILING_WHITESPACE)
include("${module}")

dxbuild_add_shaders(shaders MANIFEST shaders/dxbuild.toml)

add_executable(game main.cpp)
target_link_libraries(game PRIVATE shaders)
