//! What a call gives the caller, and what ends its life.

/// Of a result or an out-parameter.
#[derive(Clone, Debug, PartialEq)]
pub enum Product {
    Nothing,
    Owned {
        kind: String,
        destructor: Option<Destructor>,
    },
    Borrowed {
        kind: String,
        is_const: bool,
    },
    /// New plain memory, for whichever of the destructors fits it.
    Memory {
        destructors: Vec<Destructor>,
        is_text: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Destructor {
    pub function: String,
    pub arity: usize,
    pub by_address: bool,
    pub has_header: bool,
}

impl Destructor {
    pub fn of_the_library(function: &str) -> Self {
        Self { function: function.into(), arity: 0, ..Self::free() }
    }

    /// The C library's.
    pub fn free() -> Self {
        Self { function: "free".into(), arity: 1, by_address: false, has_header: false }
    }
}

impl Product {
    pub fn kind(&self) -> Option<&str> {
        match self {
            Self::Owned { kind, .. } | Self::Borrowed { kind, .. } => Some(kind),
            _ => None,
        }
    }

    pub fn set_destructor(&mut self, chosen: Destructor) {
        match self {
            Self::Owned { destructor, .. } => *destructor = Some(chosen),
            Self::Memory { destructors, .. } => *destructors = vec![chosen],
            _ => {}
        }
    }

    pub fn remove_destructors(&mut self, is_unwanted: impl Fn(&Destructor) -> bool) {
        match self {
            Self::Owned { destructor, .. } => _ = destructor.take_if(|it| is_unwanted(it)),
            Self::Memory { destructors, .. } => destructors.retain(|it| !is_unwanted(it)),
            _ => {}
        }
    }

    pub fn destructors(&self) -> &[Destructor] {
        match self {
            Self::Owned { destructor, .. } => destructor.as_slice(),
            Self::Memory { destructors, .. } => destructors,
            _ => &[],
        }
    }
}
