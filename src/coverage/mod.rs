//! Replays corpora through llvm-cov.
