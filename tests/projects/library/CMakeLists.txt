cmake_minimum_required(VERSION 3.18)
project(library CXX)
set(CMAKE_CXX_STANDARD 20)

find_package(Torch REQUIRED)

add_library(numbers SHARED src/numbers.cpp)
add_library(offsets STATIC src/offsets.cpp)
target_link_libraries(offsets PRIVATE numbers)

add_library(models INTERFACE)
target_include_directories(models INTERFACE include)
target_compile_definitions(models INTERFACE FACTOR=3 [[LABEL="a b"]])
target_link_libraries(models INTERFACE offsets ${TORCH_LIBRARIES})

find_package(torchbindgen CONFIG REQUIRED)
torchbindgen_bind(scaled TARGET models HEADERS include/scaled.h)
