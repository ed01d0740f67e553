cmake_minimum_required(VERSION 3.18)
project(library CXX)
set(CMAKE_CXX_STANDARD 20)

find_package(Torch REQUIRED)

add_library(numbers SHARED src/numbers.cpp)
add_library(offsets STATIC src/offsets.cpp)
target_link_libraries(offsets PRIVATE numbers)

add_library(models STATIC src/scaled.cpp)
target_include_directories(models PUBLIC include)
target_compile_definitions(models PUBLIC FACTOR=3 [[LABEL="a b"]])
target_compile_options(models PRIVATE -include "${CMAKE_CURRENT_SOURCE_DIR}/include/offsets.h")
target_link_libraries(models PRIVATE offsets PUBLIC ${TORCH_LIBRARIES})

find_package(torchbindgen CONFIG REQUIRED)
torchbindgen_bind(scaled TARGET models HEADERS include/scaled.h EXTRA src/extra.cpp DEBUG)
