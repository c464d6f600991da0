cmake_minimum_required(VERSION 3.16)
project(embedder LANGUAGES CXX)

find_package(hornbeam CONFIG REQUIRED)

add_executable(time_scoring time_scoring.cpp)
target_link_libraries(time_scoring PRIVATE hornbeam::hornbeam)
