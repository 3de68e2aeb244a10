#!/bin/sh
# Stands between cargo and rustc while a safe API's harness is built. It instruments the crates
# that have debug information, which the manifest gives to all but our runtime and its dependencies.
case " $* " in
    *" --error-format=json "*" debuginfo=1 "*"--target "*) ;;
    *) exec "$@" ;;
esac
# The standard library's checks of unsafe code are on, but not the crate's own assertions, which a release build lacks.
RUSTC_BOOTSTRAP=1 exec "$@" -Zsanitizer=address -Zexternal-clangrt -Zub-checks=yes -Cforce-frame-pointers=yes \
    -Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=3 -Cllvm-args=-sanitizer-coverage-inline-8bit-counters \
    -Cllvm-args=-sanitizer-coverage-pc-table -Cllvm-args=-sanitizer-coverage-trace-compares
