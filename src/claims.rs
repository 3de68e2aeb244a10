//! What is believed about each function, and on whose word.
//!
//! The manual states claims, contracts add their own, `explain` prints them, and triage holds a
//! crashing program against them.

use serde::{Deserialize, Serialize};

/// How the name of each callback of ours begins.
pub const CALLBACK_PREFIX: &str = "intelligen_on_";
/// How it ends for one that reads the keys of the caller's elements, and for one that frees an element.
pub const KEY_SUFFIX: &str = "_by_key";
pub const RELEASE_SUFFIX: &str = "_that_frees";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub subject: Subject,
    pub constraint: Constraint,
    pub source: Source,
    /// The rule that made it, such as `must-not-be-null`.
    pub rule: String,
    /// What the rule saw. A sentence of the library's is quoted, with its file and line.
    pub evidence: String,
}

/// Weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Guess,
    Experiment,
    Consumers,
    Code,
    /// Headers, comments and man pages.
    Manual,
    User,
}

/// Parameters count from 0.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Function,
    Parameter(usize),
    /// What lies at this many bytes into the struct that the parameter is, or points to.
    Member(usize, u64),
    Result,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Constraint {
    NotNull,
    /// Null is allowed, or is promised an error result.
    MayBeNull,
    /// Null stands for the library's default, here as in its other functions.
    NullIsDefault,
    /// It ends with a zero element.
    Terminated,
    /// That sibling gives its size.
    MeasuredBy(Subject),
    /// It points to at least this many bytes.
    Bytes(u64),
    /// The caller must provide enough, and no single argument says how much that is.
    UnknownSize,
    /// It is only written.
    Output,
    /// The library keeps the pointer, so what it points to must stay.
    Kept,
    /// The library takes it over. On a function, it says that its callback takes over what it is handed.
    Taken,
    /// The library may take a reference of its own, and the caller's then outlives the holder.
    Referenced,
    /// A live object of this kind.
    Object(String),
    /// Memory that the call makes into an object of this kind.
    Initialised(String),
    /// The call ends the object's life.
    Destroyed,
    /// A struct that the caller fills in.
    Filled,
    /// A function pointer, and the C expressions that the harness has for it.
    Callback(Vec<String>),
    /// Memory that the library only hands back.
    UserData,

    /// The result, or what the call leaves there, is an object of this kind.
    Gives(String),
    /// The caller is to free what it gets, with this function if one is named.
    Owned(Option<String>),
    /// What the caller gets stays the library's.
    Borrowed,
    /// These results mean that the call has failed.
    FailsWith(Failure),
    /// These results only ask for more, or say that the work is done.
    GoesOnAfter(Vec<i64>),
    /// The object that it gives has this run-time type.
    Tagged(i64),

    /// Both ends are included.
    Range(i64, i64),
    OneOf(Vec<i64>),
    /// Any combination of these bits.
    Flags(i64),
    /// A value that works.
    Usually(i64),
    /// A member that callers set, and its usual value. Without one, they may leave it as it is.
    Setting(Option<i64>),
    /// The library checks the number, or promises an error result for a bad one.
    Checked,
    /// A position or a size that the library takes on trust.
    Unchecked,
    /// A position that must stay within the first argument.
    Counted(Count),
    /// The library works out from it how much to allocate, or whether an access fits.
    Sizing,

    /// One of these must have made the object or been called on it. Without an object, they set up the library.
    After(Vec<String>),
    /// None of these may have made the object or been called on it.
    NeverAfter(Vec<String>),
    /// It may be called only once on an object.
    Once,
    /// After it, its object is only to be reset or destroyed.
    Last,
    /// It sets something up in its object, which other calls may need.
    Prepares,
    /// It ends what that function has begun on the object.
    Closes(String),
    /// It makes its object usable again after a call has failed.
    Recovers,
    /// It only tells of an error, so it may follow a failure but does not undo it.
    Reports,
    /// Its later objects must be parts of its first.
    Related,
    /// It promises an error result for an object that is empty or not ready.
    AnyState,
    /// It turns some calls down.
    Refuses,
    /// The library's own tests or programs call it.
    Used,
    /// It prepares the library's globals.
    SetsUp,
    /// It empties them, so that the library can be set up again.
    ShutsDown,
    /// It is not for the library's users.
    Private,
    /// A precondition that no other constraint expresses. On a function, it says that input is taken on trust.
    Condition,

    /// The caller may read this much of what the call hands out.
    Readable(Extent),
    /// It is a function of ours, which checks that this holds of those functions.
    Checks(Property, Vec<String>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Count {
    /// The function that gives it, of the object alone.
    pub counter: String,
    /// The position just past the last is allowed too.
    pub may_equal: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Extent {
    Text,
    /// As many bytes as the call leaves in this parameter.
    Cell(usize),
    /// As many bytes as it returns.
    Result,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Property {
    RoundTrip,
    Pieces,
    Bound,
}

impl Property {
    pub const ALL: [Self; 3] = [Self::RoundTrip, Self::Pieces, Self::Bound];

    pub fn name(self) -> &'static str {
        match self {
            Self::RoundTrip => "round-trip",
            Self::Pieces => "pieces",
            Self::Bound => "bound",
        }
    }

    /// How the name of a function that checks it begins.
    pub fn prefix(self) -> String {
        self.name().replace('-', "_") + "_"
    }

    /// The kind of a finding that breaks it.
    pub fn finding(self) -> &'static str {
        match self {
            Self::RoundTrip => "round-trip",
            Self::Pieces => "pieces-differ",
            Self::Bound => "bound-exceeded",
        }
    }
}

/// What a function of ours checks, and of which functions.
pub fn property(claims: &[Claim]) -> Option<(Property, &[String], &Claim)> {
    claims.iter().find_map(|claim| match &claim.constraint {
        Constraint::Checks(property, functions) => Some((*property, &functions[..], claim)),
        _ => None,
    })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Failure {
    Negative,
    /// Also a null pointer.
    Zero,
    NonZero,
}

impl Failure {
    pub fn holds_for(self, result: i64) -> bool {
        match self {
            Self::Negative => result < 0,
            Self::Zero => result == 0,
            Self::NonZero => result != 0,
        }
    }
}

/// The rule of a [`Constraint::Condition`] on the state of an object, such as that it is not empty.
pub const STATE_RULE: &str = "state";

impl Source {
    pub fn name(self) -> &'static str {
        match self {
            Self::Guess => "a guess",
            Self::Experiment => "an experiment",
            Self::Consumers => "the library's own callers",
            Self::Code => "the code",
            Self::Manual => "the manual",
            Self::User => "the user",
        }
    }
}

impl Claim {
    pub fn new(
        subject: Subject,
        constraint: Constraint,
        source: Source,
        rule: &str,
        evidence: impl Into<String>,
    ) -> Self {
        Self { subject, constraint, source, rule: rule.to_owned(), evidence: evidence.into() }
    }
}

/// The claim about `subject` with the strongest source, among those that `read` makes something of.
pub fn strongest<'a, T>(
    claims: &'a [Claim],
    subject: Subject,
    read: impl Fn(&'a Constraint) -> Option<T>,
) -> Option<(T, &'a Claim)> {
    let about = claims.iter().rev().filter(|claim| claim.subject == subject);
    about
        .filter_map(|claim| Some((read(&claim.constraint)?, claim)))
        .max_by_key(|(_, it)| it.source)
}

/// Which results mean that the function has failed.
pub fn failure(claims: &[Claim]) -> Option<(Failure, &Claim)> {
    let read = |it: &Constraint| if let Constraint::FailsWith(it) = it { Some(*it) } else { None };
    strongest(claims, Subject::Result, read)
}

/// The position of the parameter that gives the size of `buffer`.
pub fn length(claims: &[Claim], buffer: Subject) -> Option<(usize, &Claim)> {
    strongest(claims, buffer, |it| match it {
        Constraint::MeasuredBy(Subject::Parameter(length)) => Some(*length),
        _ => None,
    })
}
