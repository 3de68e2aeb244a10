//! Regular expressions that are compiled once, on first use.

pub type Pattern = std::sync::LazyLock<regex::Regex>;

/// The value of a static [`Pattern`].
macro_rules! compiled {
    ($text:literal) => {
        $crate::pattern::Pattern::new(|| regex::Regex::new($text).expect("a valid pattern"))
    };
}

/// A pattern for use in one place.
macro_rules! pattern {
    ($text:literal) => {{
        static PATTERN: $crate::pattern::Pattern = $crate::pattern::compiled!($text);
        &*PATTERN
    }};
}

pub(crate) use {compiled, pattern};
