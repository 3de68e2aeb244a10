//! The strings and numbers that a function's code looks for: material for a dictionary.

use std::collections::{BTreeSet, HashSet};

use super::ir::*;
use crate::vocabulary::hint;

const LONGEST_WORD: usize = 32;
/// A table of thousands of names would drown every other word.
const MOST_FROM_ONE_TABLE: usize = 64;
/// A table with more rows of binary data holds numbers to compute with.
const MOST_SIGNATURES_IN_TABLE: usize = 8;

pub fn words(program: &Program, body: &Body) -> BTreeSet<Vec<u8>> {
    let mut words = BTreeSet::new();
    let mut seen = HashSet::new();
    for instruction in &body.instructions {
        match instruction {
            Instruction::Compare { relation: Relation::Ordered, .. } => {}
            Instruction::Compare { right: Operand::Int(it), .. } => add_number(&mut words, *it),
            Instruction::Switch { cases, .. } => {
                cases.iter().for_each(|case| add_number(&mut words, *case))
            }
            Instruction::Call { callee: Operand::Function(callee), .. }
                if hint::REPORTS.occurs_in(&program.symbols[*callee].name) => {}
            _ => {
                for operand in instruction.operands() {
                    if let Operand::Global(table, _) = operand
                        && seen.insert(table)
                    {
                        add_table(&mut words, program, table);
                    }
                }
            }
        }
    }
    words
}

/// The runs of bytes that it checks one by one, as in `p[0] == 0x9d && p[1] == 1`. libFuzzer learns nothing from such comparisons.
pub fn signatures(body: &Body) -> BTreeSet<Vec<u8>> {
    let checks: Vec<_> = (0..body.blocks.len()).map(|block| byte_check(body, block)).collect();
    let followers: HashSet<BlockId> =
        checks.iter().flatten().filter_map(|(_, next)| *next).collect();
    let run_from = |first: BlockId| {
        let steps = std::iter::successors(checks[first], |(_, next)| checks[(*next)?]);
        Vec::from_iter(steps.map(|(byte, _)| byte).take(LONGEST_WORD))
    };
    let runs = (0..checks.len()).filter(|block| !followers.contains(block)).map(run_from);
    runs.filter(|run| run.len() >= 2 && run.iter().all(|byte| *byte != 0)).collect()
}

/// The byte that the block's last comparison wants, and where the code goes on if it is there.
fn byte_check(body: &Body, block: BlockId) -> Option<(u8, Option<BlockId>)> {
    let mut values = body.blocks[block].clone().map(Operand::Value);
    let comparison = values.rfind(|value| body.comparison(*value).is_some())?;
    let (left, relation, Operand::Int(byte)) = body.comparison(comparison)? else { return None };
    let is_input = match body.definition(body.unconverted(left))? {
        Instruction::Load { size, .. } => *size == 1,
        // A reader of bits or bytes. Smaller numbers are likelier its status.
        Instruction::Call { .. } => byte >= i64::from(b' '),
        _ => false,
    };
    let branch = body.branch(block).filter(|(condition, ..)| *condition == comparison);
    let next = branch.map(|(_, yes, no)| if relation == Relation::Equal { yes } else { no });
    let is_byte = is_input && relation != Relation::Ordered && (-128..256).contains(&byte);
    is_byte.then_some((byte as u8, next.filter(|next| *next > block)))
}

fn add_table(words: &mut BTreeSet<Vec<u8>>, program: &Program, symbol: SymbolId) {
    let (table, mut found) = (&program.symbols[symbol], Vec::new());
    let is_plain = |byte: &u8| *byte == 0 || byte.is_ascii_graphic() || byte.is_ascii_whitespace();
    for text in program.texts_of(symbol) {
        if text.iter().all(is_plain) {
            let is_word = |word: &&[u8]| {
                (2..=LONGEST_WORD).contains(&word.len())
                    && word.iter().filter(|byte| **byte == b' ').count() < 2
            };
            found.extend(text.split(|byte| *byte == 0).filter(is_word));
        } else if (3..=12).contains(&text.len())
            && table.is_constant
            && table.texts.len() <= MOST_SIGNATURES_IN_TABLE
        {
            // Short binary constants are signatures and byte order marks.
            found.push(text.strip_suffix(&[0]).unwrap_or(text));
        }
    }
    let stride = found.len().div_ceil(MOST_FROM_ONE_TABLE).max(1);
    words.extend(found.into_iter().step_by(stride).map(<[u8]>::to_vec));
}

/// Punctuation stands for itself. A larger number may be in the input in either byte order.
fn add_number(words: &mut BTreeSet<Vec<u8>>, number: i64) {
    if u8::try_from(number).is_ok_and(|byte| byte.is_ascii_punctuation()) {
        words.insert(vec![number as u8]);
    } else if number.unsigned_abs() > 0xffff {
        let width = if number.unsigned_abs() > u64::from(u32::MAX) { 8 } else { 4 };
        words.insert(number.to_le_bytes()[..width].to_vec());
        words.insert(number.to_be_bytes()[8 - width..].to_vec());
    }
}
