//! How a function may be called, as data.

pub use super::numbers::*;
pub use super::products::*;
pub use super::symbols::*;
use crate::api::{Field, Function, Type};
pub use crate::claims::Count;
use crate::claims::{Claim, Failure};
use crate::facts::Precondition;
pub use crate::shared::Need;

/// The words of a string that says how a file is opened.
pub const OPEN_MODES: [&[u8]; 4] = [b"rb", b"wb", b"r", b"w"];

#[derive(Clone, Debug)]
pub struct Contract {
    pub function: Function,
    /// Its position in the facts.
    pub facts: usize,
    /// One for each parameter, then any that goes to `...`, then any replies.
    pub arguments: Vec<Argument>,
    pub result: Product,
    pub result_evidence: String,
    pub links: Vec<Link>,
    /// The result that means success, where that matters.
    pub success: Success,
    /// Its result is one of a few constants, and so counts nothing.
    pub gives_status: bool,
    /// It may be called only once on an object.
    pub is_once: bool,
    /// It prepares the library's globals, and comes before other calls.
    pub is_setup: bool,
    /// What undoes that at the end of each input.
    pub teardown: Option<Destructor>,
    /// Each call moves an iterator of the caller's on, until it returns 0.
    pub has_cursor: bool,
    /// It is in no public header.
    pub is_internal: bool,
    /// How often consumers call it.
    pub uses: usize,
    /// What consumers call next on its objects, commonest first.
    pub followers: Vec<String>,
    /// Why no harness calls it, if a lesson forbids that. Findings still replay its calls.
    pub avoided: Option<String>,
    /// What the above rests on, and what else is known.
    pub claims: Vec<Claim>,
}

/// A parameter, or a member of a struct that the caller fills.
#[derive(Clone, Debug)]
pub struct Argument {
    pub name: String,
    pub ty: Type,
    pub role: Role,
    pub is_nullable: bool,
    /// Even if it may be null, the function does little without it.
    pub is_essential: bool,
    /// The code returns early if it is null.
    pub null_skips_most: bool,
    /// Of a buffer: the sizes in bytes that the function takes, if not all.
    pub sizes: Vec<std::ops::RangeInclusive<u64>>,
    /// The number that consumers pass most often.
    pub usual: Option<i64>,
    pub evidence: String,
}

/// `of` is the position of a sibling argument or member.
#[derive(Clone, Debug)]
pub enum Role {
    Number(Values),
    Float,
    /// The size of a sibling, in units of `unit` bytes. The sentinel says "up to the terminator".
    Length {
        of: usize,
        unit: u64,
        sentinel: Option<i64>,
    },
    /// Points to such a size, which the callee may change.
    LengthCell {
        of: usize,
        unit: u64,
    },
    /// A position in a sibling.
    Index {
        of: usize,
        unit: u64,
        /// The code compares it with a bound, so it may lie past the end too.
        is_checked: bool,
    },
    /// A position in the first argument, which is an object.
    Counted(Count),
    /// Says that this is the last piece of a stream.
    Final,
    Inside {
        of: usize,
    },
    /// Where the sibling's block begins, for a callee that looks back from it.
    Start {
        of: usize,
    },
    End {
        of: usize,
    },
    /// Input whose size a sibling gives.
    Buffer {
        element: u64,
        is_terminated: bool,
    },
    /// Room whose size a sibling gives.
    Output {
        element: u64,
    },
    /// A terminated string, likely one of `words`.
    Text {
        element: u64,
        words: Vec<Vec<u8>>,
    },
    /// Always this string.
    Literal(String),
    /// A null-terminated array of strings.
    Strings,
    /// Points to a pointer into a string, which the callee advances.
    Cursor,
    /// The same into input or room whose size a sibling gives.
    Advancing {
        is_input: bool,
    },
    Fixed {
        bytes: u64,
        is_input: bool,
    },
    /// Memory of a size that nothing states.
    SpareRoom {
        least: u64,
        is_input: bool,
    },
    /// Memory whose size depends on an object's state, such as a decoded frame.
    Huge {
        is_input: bool,
    },
    /// An array of pointers to such memory.
    Rows {
        is_input: bool,
    },
    /// What a variadic function takes for the option that a sibling selects.
    Setting {
        of: usize,
        cases: Vec<(Constant, Takes)>,
    },
    /// Points to one number.
    Cell(Values),
    /// Points to a pointer that the callee sets.
    Out(Product),
    Object(Object),
    /// Memory that the callee makes into an object.
    Initialised {
        kind: String,
        size: u64,
        destructor: Option<Destructor>,
        /// Those that the caller sets first.
        members: Vec<Member>,
        /// It only points into others, though an object of its kind may own its parts.
        is_view: bool,
    },
    /// A struct that the caller fills, by pointer or by value.
    Struct {
        size: u64,
        members: Vec<Member>,
    },
    /// The address of one of these.
    Symbol(Vec<Symbol>),
    UserData,
    /// The same, with a key that the input chooses.
    Element,
    Null,
    Stream,
    Descriptor,
    Socket,
    Path,
    /// No parameter: what arrives on the sockets that the call opens.
    Replies,
    Lazy,
}

#[derive(Clone, Debug)]
pub enum Takes {
    Number {
        min: i64,
        max: i64,
        offered: Vec<Constant>,
    },
    Text,
    /// Room for the option's present value.
    Room,
}

#[derive(Clone, Debug)]
pub struct Object {
    pub kind: String,
    pub need: Need,
    /// It is passed as a pointer to the pointer.
    pub by_address: bool,
    pub is_freed: bool,
    pub results: Results,
    /// After such a result it is only to be read or destroyed, as a decoder rarely resumes after an error.
    pub ends_on: Option<Failure>,
    /// After the call it is only to be read or destroyed.
    pub is_finished: bool,
    /// The callee may free parts of it.
    pub is_rearranged: bool,
    /// The callee may destroy parts of it in place, where the heap does not show that.
    pub loses_parts: bool,
    /// What the callee asserts about its members.
    pub preconditions: Vec<Precondition>,
    /// Unless this is empty, one of these functions has made it or been called on it.
    pub after: Vec<String>,
    /// None of these has been called on it.
    pub never_after: Vec<String>,
    /// The size of the struct, and the members that are set before the call: its input, output and settings.
    pub refill: Option<(u64, Vec<Member>)>,
}

/// What a call does with an object whose purpose is to hold the results of another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Results {
    Ignored,
    /// It leaves them there, unless it returns a negative number.
    Written,
    Read,
}

#[derive(Clone, Debug)]
pub struct Member {
    pub offset_bits: u64,
    pub width_bits: Option<u64>,
    pub timing: Timing,
    pub value: Argument,
}

/// When a member of an object is set. The library may have sized things by a setting, so that is never changed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Timing {
    Always,
    Once,
    /// By default it keeps what the library gave it.
    OnceIfChosen,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Success {
    Always,
    Zero,
    NonZero,
    /// The struct that it returns has a pointer that is not null.
    HasPointer,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Link {
    pub object: Party,
    pub bond: Bond,
    pub other: Party,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Party {
    Argument(usize),
    Result,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bond {
    /// The other may have taken it over.
    HeldBy,
    /// The same, unless the other takes a reference of its own.
    ReferredToBy,
    /// It was passed by value, and the other may have taken over its parts.
    MovedInto,
    /// It may point to the other.
    DependsOn,
    /// It may share parts with the other, which is of its own type.
    Aliases,
}

impl Argument {
    /// One that is never null.
    pub fn required(name: &str, ty: &Type, role: Role, evidence: impl Into<String>) -> Self {
        Self {
            name: name.to_owned(),
            ty: ty.clone(),
            role,
            is_nullable: false,
            is_essential: true,
            null_skips_most: false,
            sizes: Vec::new(),
            usual: None,
            evidence: evidence.into(),
        }
    }

    /// Gives it another role, for this reason.
    pub fn recast(&mut self, role: Role, evidence: &str) {
        (self.role, self.evidence) = (role, evidence.to_owned());
    }

    /// Makes it a number with only these values, by default too.
    pub fn restrict(&mut self, values: Values) {
        self.usual.take_if(|it| !values.admits(*it));
        self.role = Role::Number(values);
    }
}

impl Object {
    pub fn new(kind: String, need: Need) -> Self {
        Self {
            kind,
            need,
            by_address: false,
            is_freed: false,
            results: Results::Ignored,
            ends_on: None,
            is_finished: false,
            is_rearranged: false,
            loses_parts: false,
            preconditions: Vec::new(),
            after: Vec::new(),
            never_after: Vec::new(),
            refill: None,
        }
    }
}

impl Member {
    /// One that is never null.
    pub fn required(field: &Field, role: Role, evidence: impl Into<String>) -> Self {
        let value = Argument::required(&field.name, &field.ty, role, evidence);
        Self { offset_bits: field.offset_bits, width_bits: None, timing: Timing::Always, value }
    }
}

impl Role {
    pub fn members(&self) -> &[Member] {
        match self {
            Self::Struct { members, .. }
            | Self::Initialised { members, .. }
            | Self::Object(Object { refill: Some((_, members)), .. }) => members,
            _ => &[],
        }
    }

    pub fn members_mut(&mut self) -> &mut [Member] {
        match self {
            Self::Struct { members, .. }
            | Self::Initialised { members, .. }
            | Self::Object(Object { refill: Some((_, members)), .. }) => members,
            _ => &mut [],
        }
    }

    /// Has the caller set this member too, in a struct of `size` bytes.
    pub fn add_member(&mut self, member: Member, size: u64) {
        match self {
            Self::Struct { members, .. } | Self::Initialised { members, .. } => {
                members.push(Member { timing: Timing::Always, ..member })
            }
            Self::Object(object) => object.refill.get_or_insert((size, Vec::new())).1.push(member),
            _ => {}
        }
    }

    /// What the call leaves in it.
    pub fn product(&self) -> Option<Product> {
        match self {
            Self::Out(product) => Some(product.clone()),
            Self::Initialised { kind, is_view: true, .. } => {
                Some(Product::Borrowed { kind: kind.clone(), is_const: true })
            }
            Self::Initialised { kind, destructor, .. } => {
                Some(Product::Owned { kind: kind.clone(), destructor: destructor.clone() })
            }
            _ => None,
        }
    }

    /// The sibling whose size it gives.
    pub fn measured(&self) -> Option<usize> {
        match self {
            Self::Length { of, .. } | Self::LengthCell { of, .. } | Self::End { of } => Some(*of),
            _ => None,
        }
    }

    /// The function that bounds it.
    pub fn counter(&self) -> Option<&str> {
        if let Self::Counted(count) = self { Some(&count.counter) } else { None }
    }

    pub fn object(&self) -> Option<&Object> {
        if let Self::Object(object) = self { Some(object) } else { None }
    }

    pub fn object_mut(&mut self) -> Option<&mut Object> {
        if let Self::Object(object) = self { Some(object) } else { None }
    }

    /// Whether it is, or has as a member, a callback that opens files.
    pub fn opens_files(&self) -> bool {
        let opens = |it: &Symbol| matches!(it.file_operation(), Some(FileOperation::Open { .. }));
        matches!(self, Self::Symbol(symbols) if symbols.iter().any(opens))
            || self.members().iter().any(|it| it.value.role.opens_files())
    }

    /// How well it suits as the carrier of a harness's payload; 0 for not at all.
    pub fn carries_data(&self) -> u32 {
        match self {
            Self::Buffer { element: 1, .. } | Self::Advancing { is_input: true } => 7,
            Self::Replies | Self::Socket => 6,
            Self::Text { words, .. } if *words == OPEN_MODES => 0,
            Self::Text { element: 1, .. } | Self::Cursor => 5,
            Self::Symbol(symbols) if symbols.iter().any(Symbol::is_reader) => 4,
            Self::Stream | Self::Descriptor | Self::Path => 3,
            Self::Buffer { .. } | Self::Text { .. } | Self::Fixed { is_input: true, .. } => 2,
            Self::SpareRoom { is_input: true, .. }
            | Self::Huge { is_input: true }
            | Self::Rows { is_input: true } => 1,
            _ => self.members().iter().map(|it| it.value.role.carries_data()).max().unwrap_or(0),
        }
    }
}

impl Success {
    /// For a function that sets up a struct, only zero is taken for success unless zero is the failure.
    pub fn given(failure: Failure) -> Self {
        if failure == Failure::Zero { Self::NonZero } else { Self::Zero }
    }
}
