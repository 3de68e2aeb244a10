//! The values that a number may have.

#[derive(Clone, Debug, PartialEq)]
pub enum Values {
    Any {
        offered: Vec<Constant>,
    },
    Range {
        min: i64,
        max: i64,
        offered: Vec<Constant>,
    },
    OneOf(Vec<Constant>),
    Flags(Vec<Constant>),
    /// One constant from each list, each list in bits of its own.
    Packed(Vec<Vec<Constant>>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Constant {
    pub value: i64,
    /// Its name in the bindings.
    pub name: Option<String>,
}

impl From<i64> for Constant {
    fn from(value: i64) -> Self {
        Self { value, name: None }
    }
}

impl Values {
    pub fn only(value: i64) -> Self {
        Self::OneOf(vec![value.into()])
    }

    pub fn range(min: i64, max: i64) -> Self {
        Self::Range { min, max, offered: Vec::new() }
    }

    pub fn admits(&self, value: i64) -> bool {
        let is_among = |constants: &[Constant]| constants.iter().any(|it| it.value == value);
        match self {
            Self::Any { .. } => true,
            Self::Range { min, max, offered } => {
                (*min..=*max).contains(&value) || is_among(offered)
            }
            Self::OneOf(constants) => is_among(constants),
            Self::Flags(flags) => flags.iter().fold(value, |rest, flag| rest & !flag.value) == 0,
            Self::Packed(parts) => {
                let without = |rest: i64, part: &Vec<Constant>| {
                    let bits = part.iter().fold(0, |bits, it| bits | it.value);
                    if part.iter().any(|it| it.value == rest & bits) { rest & !bits } else { rest }
                };
                parts.iter().fold(value, without) == 0
            }
        }
    }
}
