cmake_minimum_required(VERSION 3.13)
project(ini C)

add_library(ini src/ini.c src/parse.c)
target_include_directories(ini PUBLIC include)

install(TARGETS ini)
install(FILES include/ini.h DESTINATION include)
