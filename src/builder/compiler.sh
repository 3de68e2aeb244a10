#!/bin/sh
# The C and C++ compiler under `cargo intelligen exec`, and below a safe API's harness. It instruments the C of a crate
# exactly when cargo instruments that crate's Rust, so build dependencies stay plain.
case $0 in
    *++) plain=$INTELLIGEN_PLAIN_CXX clang=$INTELLIGEN_CLANGXX ;;
    *) plain=$INTELLIGEN_PLAIN_CC clang=$INTELLIGEN_CLANG ;;
esac

sanitizers=
case $CARGO_PKG_NAME:$OUT_DIR:$CARGO_ENCODED_RUSTFLAGS in
    libfuzzer-sys:* | safe-api:*) ;;
    *:"${INTELLIGEN_INSTRUMENTED_DIR:-none}"/*) sanitizers=address,fuzzer-no-link ;;
    *sancov*sanitizer=address*) sanitizers=address,fuzzer-no-link ;;
    *sancov*sanitizer=memory*) sanitizers=memory,fuzzer-no-link ;;
    *sancov*) sanitizers=fuzzer-no-link ;;
esac
if [ -z "$sanitizers" ]; then
    # shellcheck disable=SC2086 # The variable may hold arguments too, as in `ccache gcc`.
    exec $plain "$@"
fi

here=${0%/*}
case " $* " in
    *" -c "*) [ -z "$OUT_DIR" ] || printf '%s' "$CARGO_PKG_NAME$INTELLIGEN_BUILD_SUFFIX" >"$OUT_DIR/instrumented-by-intelligen" ;;
    *" -E "* | *" -S "* | *" -M "* | *" -MM "* | *" -shared "*) ;;
    # A program that the build runs, such as a table generator, must not fail over a leak.
    *" -o "*) set -- "$@" -x none "$here/no-leak-check.o" ;;
esac
exec "$clang" "$@" -fsanitize="$sanitizers" -gline-tables-only -fno-omit-frame-pointer -fno-optimize-sibling-calls \
    -DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION -Wno-error -Wno-unused-command-line-argument
