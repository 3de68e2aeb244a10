//! The functions and globals whose address a call may be given, and what our callbacks do.

use crate::api::Signature;
use crate::claims::{KEY_SUFFIX, RELEASE_SUFFIX};

#[derive(Clone, Debug, PartialEq)]
pub enum Symbol {
    Function(String),
    /// The address of an exported global.
    Global(String),
    Callback(Callback),
}

/// A function of ours for the library to call.
#[derive(Clone, Debug, PartialEq)]
pub struct Callback {
    pub name: String,
    pub signature: Box<Signature>,
    pub behaviour: Behaviour,
}

/// The numbers are positions among the callback's parameters. A size is the product of `sizes`.
#[derive(Clone, Debug, PartialEq)]
pub enum Behaviour {
    Return(i64),
    /// Gives zeroed memory, since the allocator that it stands in for may.
    Allocate {
        sizes: Vec<usize>,
        alignment: Option<usize>,
    },
    Reallocate {
        block: usize,
        sizes: Vec<usize>,
    },
    Free {
        block: usize,
    },
    Copy {
        to: usize,
        from: usize,
        size: usize,
    },
    /// Compares the keys of two elements, like `strcmp`.
    Order {
        first: usize,
        second: usize,
    },
    Equal {
        first: usize,
        second: usize,
    },
    Hash {
        element: usize,
    },
    /// Frees its only argument, if that is a block of the harness's.
    Release,
    /// Works on the input as one file, or on the file that `handle` was opened for.
    File {
        operation: FileOperation,
        handle: Option<usize>,
        answer: Answer,
    },
    /// Claims to have written everything.
    Write {
        size: usize,
    },
    Abandon,
}

/// The numbers are positions among the callback's parameters. `at` has the offset to start from.
#[derive(Clone, Debug, PartialEq)]
pub enum FileOperation {
    Open {
        name: Option<usize>,
    },
    /// The number of bytes read goes to `count`, if there is one. Without `sizes`, that also says how many to read.
    Read {
        buffer: usize,
        sizes: Vec<usize>,
        count: Option<usize>,
        at: Option<usize>,
    },
    Write {
        buffer: usize,
        sizes: Vec<usize>,
        at: Option<usize>,
    },
    ReadByte,
    /// Returns the next piece, and leaves its size in `length`.
    Lend {
        length: usize,
    },
    PushBack {
        byte: usize,
    },
    Seek {
        offset: usize,
        whence: Option<usize>,
    },
    Skip {
        count: usize,
    },
    Tell {
        out: Option<usize>,
    },
    Length {
        out: Option<usize>,
    },
    AtEnd,
}

/// What a callback returns when it has done its work.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Answer {
    /// The count, position or byte.
    Value,
    Zero,
    One,
}

impl Behaviour {
    /// What its callback's name ends with. Stored findings have these names.
    pub fn suffix(&self) -> String {
        use FileOperation::*;
        let (operation, answer) = match self {
            Self::Return(0) => return String::new(),
            Self::Return(..0) => return "_less".into(),
            Self::Return(_) => return "_true".into(),
            Self::Allocate { .. } => return "_allocate".into(),
            Self::Reallocate { .. } => return "_reallocate".into(),
            Self::Free { .. } => return "_free".into(),
            Self::Copy { .. } => return "_copy".into(),
            Self::Order { .. } | Self::Equal { .. } | Self::Hash { .. } => {
                return KEY_SUFFIX.into();
            }
            Self::Release => return RELEASE_SUFFIX.into(),
            Self::Write { .. } => return "_write".into(),
            Self::Abandon => return "_abandon".into(),
            Self::File { operation, answer, .. } => (operation, answer),
        };
        let stem = match operation {
            Read { sizes, .. } if !sizes.is_empty() => return "_read".into(),
            Read { .. } | ReadByte | Lend { .. } => "_read",
            Open { .. } => "_open",
            Write { .. } => "_write",
            PushBack { .. } => "_push_back",
            Seek { .. } | Skip { .. } => "_seek",
            Tell { .. } => "_tell",
            Length { .. } => "_length",
            AtEnd => "_at_end",
        };
        format!("{stem}{}", if *answer == Answer::One { "_true" } else { "" })
    }
}

impl Callback {
    /// Those that only return in its place. No harness passes them, but a stored finding may.
    pub fn idle_forms(&self) -> Vec<Self> {
        use Behaviour::*;
        let results = match self.behaviour {
            Order { .. } | Equal { .. } => -1..=1,
            File { .. } | Copy { .. } | Hash { .. } | Release => {
                0..=i64::from(self.signature.result.is_integer())
            }
            _ => return Vec::new(),
        };
        let stem = self.name.strip_suffix(&self.behaviour.suffix());
        let idle = |result| {
            let behaviour = Return(result);
            let name = format!("{}{}", stem?, behaviour.suffix());
            Some(Self { name, signature: self.signature.clone(), behaviour })
        };
        results.filter_map(idle).collect()
    }
}

impl Symbol {
    pub fn name(&self) -> &str {
        match self {
            Self::Function(name) | Self::Global(name) => name,
            Self::Callback(callback) => &callback.name,
        }
    }

    /// The C expression for its address.
    pub fn expression(&self) -> String {
        format!("{}{}", if matches!(self, Self::Global(_)) { "&" } else { "" }, self.name())
    }

    /// Whether it only returns, though its type asks it to give a pointer.
    pub fn leaves_work_undone(&self) -> bool {
        matches!(self, Self::Callback(Callback { signature, behaviour: Behaviour::Return(_), .. })
            if signature.result.is_pointer() || has_pointer_outputs(signature))
    }

    pub fn is_reader(&self) -> bool {
        use FileOperation::*;
        matches!(self.file_operation(), Some(Read { .. } | ReadByte | Lend { .. }))
    }

    pub fn file_operation(&self) -> Option<&FileOperation> {
        let Self::Callback(Callback { behaviour, .. }) = self else { return None };
        if let Behaviour::File { operation, .. } = behaviour { Some(operation) } else { None }
    }

    /// A reader with no result has no other way to say that the input has run out.
    pub fn may_abandon(&self) -> bool {
        let has_no_result = matches!(self, Self::Callback(it) if !it.signature.result.is_integer());
        self.abandons() || (self.is_reader() && has_no_result)
    }

    pub fn abandons(&self) -> bool {
        matches!(self, Self::Callback(Callback { behaviour: Behaviour::Abandon, .. }))
    }
}

/// Whether a callback of this type is given a place to leave a writable pointer in.
pub(super) fn has_pointer_outputs(signature: &Signature) -> bool {
    let pointees = signature.parameters.iter().filter_map(|it| it.ty.pointee());
    pointees.filter(|it| !it.is_const).any(|it| it.is_pointer() && !it.points_to_const())
}
