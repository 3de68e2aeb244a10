//! Calls and their values: what a harness traces and replays, and the tool judges, shrinks, stores and prints.

#[cfg(in_tool)]
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(in_tool, derive(Serialize, Deserialize))]
pub struct Program {
    pub statements: Vec<Statement>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(in_tool, derive(Serialize, Deserialize), serde(untagged))]
pub enum Value {
    /// An integer, the bits of a float, or a null pointer.
    Number(u64),
    /// What an earlier statement gave, plus some bytes.
    Reference { statement: usize, offset: u64 },
}

#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(in_tool, derive(Serialize, Deserialize), serde(tag = "do", rename_all = "snake_case"))]
pub enum Statement {
    /// An allocation of exactly `size` bytes: `content`, then zeros.
    Block {
        size: u64,
        /// Nothing told the harness how much the library needs.
        is_guessed: bool,
        #[cfg_attr(in_tool, serde(with = "hex"))]
        content: Vec<u8>,
    },
    Release {
        block: Value,
    },
    Write {
        at: Value,
        #[cfg_attr(in_tool, serde(with = "hex"))]
        bytes: Vec<u8>,
    },
    Store {
        at: Value,
        pointer: Value,
    },
    Load {
        at: Value,
    },
    File {
        access: Access,
        #[cfg_attr(in_tool, serde(with = "hex"))]
        content: Vec<u8>,
    },
    /// What read callbacks hand out from here on.
    Source {
        #[cfg_attr(in_tool, serde(with = "hex"))]
        content: Vec<u8>,
    },
    /// What arrives on each socket that the library opens from here on.
    Replies {
        #[cfg_attr(in_tool, serde(with = "hex"))]
        content: Vec<u8>,
    },
    Symbol {
        expression: String,
    },
    /// Memory from the lazy store.
    Invented {
        origin: String,
    },
    FailAllocation {
        nth: u64,
    },
    Call {
        function: String,
        arguments: Vec<Value>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(in_tool, derive(Serialize, Deserialize), serde(rename_all = "snake_case"))]
pub enum Access {
    Stream,
    Descriptor,
    Path,
    Socket,
}

/// One line of a trace, written before what it tells of can crash.
#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// Its pointers are numbers still. `value` is what it gave, or 0.
    Did {
        value: u64,
        statement: Statement,
    },
    Returned {
        result: u64,
    },
    /// The last call was left midway.
    Abandoned,
    /// The last call has freed this.
    Taken {
        address: u64,
    },
    /// The allocation that was to fail has.
    Refused,
    /// The program came back to a state that it had been in.
    Cycled,
    /// A replay has met a function or symbol that the harness does not have.
    UnknownName,
    /// The lazy store's account of what it invented.
    Inventions {
        text: String,
    },
    Rust {
        line: Rust,
    },
    /// The same calls begin again, on the port.
    Restarted,
}

/// What a harness of a safe Rust API does.
#[derive(Clone, Debug, PartialEq)]
pub enum Rust {
    Let {
        variable: String,
        value: String,
    },
    Call {
        step: String,
        code: String,
    },
    /// The last call has returned, and this takes its result apart.
    Result {
        pattern: String,
    },
    /// It is borrowed from here to the end.
    Keep {
        variable: String,
    },
    Read {
        variable: String,
    },
    Drop {
        variable: String,
    },
}

impl Value {
    pub const NULL: Self = Self::Number(0);

    pub fn of(statement: usize) -> Self {
        Self::Reference { statement, offset: 0 }
    }

    pub fn statement(self) -> Option<usize> {
        match self {
            Self::Reference { statement, .. } => Some(statement),
            Self::Number(_) => None,
        }
    }
}
