//! One instruction, read as far as the hooks need.

use super::text;

#[derive(Clone, Copy, Debug)]
pub struct Operand<'a> {
    pub ty: &'a str,
    pub value: &'a str,
    /// The type that a call copies from this pointer.
    pub by_value: Option<&'a str>,
}

/// `Update` is an atomic read and write, and `Merge` is a `phi` or a `select`. The callee of inline
/// assembly is its string of constraints.
#[derive(Debug)]
pub enum Operation<'a> {
    Alloca { ty: &'a str },
    Load { ty: &'a str, address: &'a str },
    Store { stored: Operand<'a>, address: &'a str },
    Update { ty: &'a str, address: &'a str },
    Index { ty: &'a str, base: &'a str, indices: Vec<Operand<'a>> },
    Cast { opcode: &'a str, to: &'a str },
    Bitwise { opcode: &'a str, constant: Option<u64> },
    Compare { predicate: &'a str, ty: &'a str, sides: [&'a str; 2] },
    Switch { on: Operand<'a>, cases: Vec<u64> },
    Call { callee: &'a str, arguments: Vec<Operand<'a>> },
    Merge,
    Return,
    Other,
}

#[derive(Debug)]
pub struct Instruction<'a> {
    pub result: Option<&'a str>,
    pub operation: Operation<'a>,
    /// The local values that it uses.
    pub inputs: Vec<&'a str>,
    /// The labels that it may go to.
    pub targets: Vec<&'a str>,
    pub ends_block: bool,
    /// Whether clang added it for a sanitizer's check.
    pub is_check: bool,
    /// Its text, a part of the module's.
    pub source: &'a str,
}

const TERMINATORS: &[&str] =
    &["ret", "br", "switch", "indirectbr", "invoke", "callbr", "resume", "unreachable"];

const CASTS: &[&str] = &["trunc", "zext", "sext", "inttoptr", "ptrtoint", "ptrtoaddr", "bitcast"];

/// Those that touch no memory which could be invented.
const HARMLESS: &str = "add sub mul udiv sdiv urem srem fneg fadd fsub fmul fdiv frem fcmp fptrunc \
    fpext fptoui fptosi uitofp sitofp addrspacecast extractelement insertelement shufflevector \
    extractvalue insertvalue freeze fence va_arg landingpad br indirectbr resume unreachable";

/// Words that may stand between an opcode and its first type.
const FLAGS: &[&str] =
    &["atomic", "volatile", "weak", "inbounds", "nuw", "nusw", "nsw", "inalloca", "samesign"];

const CONSTANT_EXPRESSIONS: &[&str] =
    &["getelementptr", "inttoptr", "ptrtoint", "bitcast", "addrspacecast", "trunc", "add", "sub"];

impl<'a> Operand<'a> {
    pub fn parse(item: &'a str) -> Option<Self> {
        Self::from_words(item, &text::words(item))
    }

    fn from_words(item: &'a str, words: &[&'a str]) -> Option<Self> {
        let (ty, rest) = words.split_first()?;
        let expression = rest.iter().find(|word| CONSTANT_EXPRESSIONS.contains(word));
        let value = match expression {
            Some(start) => &item[offset_in(item, start)..],
            None => rest.last()?,
        };
        let by_value = rest.iter().find_map(|word| text::enclosed(word, "byval(", ")"));
        Some(Self { ty, value, by_value })
    }
}

/// Where `part`, a slice of `whole`, starts.
pub fn offset_in(whole: &str, part: &str) -> usize {
    part.as_ptr() as usize - whole.as_ptr() as usize
}

impl<'a> Instruction<'a> {
    pub fn parse(source: &'a str) -> Option<Self> {
        let mut body = source.trim();
        let mut result = None;
        if body.starts_with('%') {
            let (_, name) = text::locals(body).next()?;
            body = body[name.len()..].strip_prefix(" = ")?;
            result = Some(name);
        }
        for prefix in ["tail ", "musttail ", "notail "] {
            body = body.strip_prefix(prefix).unwrap_or(body);
        }
        let (opcode, rest) = body.split_once([' ', ',']).unwrap_or((body, ""));
        let items = text::items(rest);
        let (mut inputs, mut targets) = (Vec::new(), Vec::new());
        for (at, name) in text::locals(rest) {
            if rest[..at].ends_with("label ") { &mut targets } else { &mut inputs }.push(name);
        }
        Some(Self {
            result,
            operation: operation(opcode, rest, &items)?,
            inputs,
            targets,
            ends_block: TERMINATORS.contains(&opcode),
            is_check: items.iter().any(|item| item.starts_with("!nosanitize ")),
            source,
        })
    }
}

fn operation<'a>(opcode: &'a str, rest: &'a str, items: &[&'a str]) -> Option<Operation<'a>> {
    let words = |item: usize| -> Option<Vec<&'a str>> {
        let words = text::words(items.get(item)?);
        Some(words.into_iter().skip_while(|word| FLAGS.contains(word)).collect())
    };
    let first_word = |item: usize| words(item)?.first().copied();
    let operand = |item: usize| {
        let words = words(item)?;
        let operand = Operand::from_words(items[item], &words)?;
        // An atomic access has its ordering after the value.
        let local = words.get(1).filter(|word| word.starts_with(['%', '@']));
        Some(Operand { value: local.unwrap_or(&operand.value), ..operand })
    };
    let pointer = |item: usize| {
        let plain = first_word(item)? == "ptr" && !items[item].contains(" addrspace(");
        operand(item).filter(|_| plain).map(|operand| operand.value)
    };
    Some(match opcode {
        "alloca" => Operation::Alloca { ty: first_word(0)? },
        "load" => Operation::Load { ty: first_word(0)?, address: pointer(1)? },
        "store" => Operation::Store { stored: operand(0)?, address: pointer(1)? },
        "cmpxchg" => Operation::Update { ty: first_word(1)?, address: pointer(0)? },
        "atomicrmw" => {
            let address = Operand::parse(&items.first()?[items[0].find("ptr ")?..])?.value;
            Operation::Update { ty: first_word(1)?, address }
        }
        "getelementptr" => {
            let indices = items.iter().skip(2).take_while(|item| !item.starts_with('!'));
            let indices = indices.map(|item| Operand::parse(item)).collect::<Option<_>>()?;
            Operation::Index { ty: first_word(0)?, base: pointer(1)?, indices }
        }
        "and" | "or" | "xor" | "shl" | "lshr" | "ashr" => {
            let left = text::integer(words(0)?.last()?).filter(|_| opcode == "and");
            Operation::Bitwise { opcode, constant: text::integer(items.get(1)?).or(left) }
        }
        "icmp" => Operation::Compare {
            predicate: first_word(0)?,
            ty: words(0)?.get(1)?,
            sides: [words(0)?.last()?, items.get(1)?],
        },
        "switch" => {
            let cases = rest[rest.find('[')?..].lines().skip(1);
            let value = |line: &str| text::integer(line.split(',').next()?.rsplit(' ').next()?);
            Operation::Switch { on: operand(0)?, cases: cases.filter_map(value).collect() }
        }
        "call" | "invoke" | "callbr" => {
            let words = text::words(rest.lines().next()?);
            let call =
                words.iter().rev().find_map(|word| text::last_group(word.trim_end_matches(',')));
            let (callee, arguments) = call?;
            let arguments = text::items(arguments).into_iter().filter(|item| *item != "...");
            let arguments = arguments.map(Operand::parse).collect::<Option<_>>()?;
            Operation::Call { callee, arguments }
        }
        "phi" | "select" => Operation::Merge,
        "ret" => Operation::Return,
        _ if CASTS.contains(&opcode) => Operation::Cast { opcode, to: words(0)?.last()? },
        _ if HARMLESS.split(' ').any(|harmless| harmless == opcode) => Operation::Other,
        _ => return None,
    })
}
