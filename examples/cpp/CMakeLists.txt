cmake_minimum_required(VERSION 3.16)
project(trees LANGUAGES CXX)

find_package(hornbeam CONFIG REQUIRED)

add_executable(trees trees.cpp)
target_link_libraries(trees PRIVATE hornbeam::hornbeam)
