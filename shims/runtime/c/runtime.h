/* What the runtime's C files share. */
#ifndef INTELLIGEN_RUNTIME_H
#define INTELLIGEN_RUNTIME_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Names a function that can be on the stack above the library's. ClusterFuzz tells crashes and leaks
 * apart by their top frames, and skips those that start so. */
#define UNSEEN(name) __libc_intelligen_##name

/* Defines the stand-in that library code gets for a function of libc. The build finds each use
 * in the .c files and renames that symbol in the library's objects. The stand-in is weak, because
 * a library that brings its own version of the function must keep it. */
#define REPLACES(name) __attribute__((weak)) __libc_intelligen_##name

/* A function of a sanitizer's runtime, which is null in builds without that sanitizer. */
#define OPTIONAL __attribute__((weak))

#endif
