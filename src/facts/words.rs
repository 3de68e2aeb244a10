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
            Instruction::Compare {
                relation: Relation::Equal | Relation::Unequal,
                right: Operand::Int(constant),
                ..
            } => add_number(&mut words, *constant),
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
                        add_table(&mut words, program, &program.symbols[table]);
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
    let is_comparison =
        |value: &ValueId| matches!(body.instructions[*value], Instruction::Compare { .. });
    let comparison = body.blocks[block].clone().rfind(is_comparison)?;
    let Instruction::Compare { relation, left, right: Operand::Int(byte) } =
        body.instructions[comparison]
    else {
        return None;
    };
    let is_input = match body.definition(body.unconverted(left))? {
        Instruction::Load { size, .. } => *size == 1,
        // A reader of bits or bytes. Smaller numbers are likelier its status.
        Instruction::Call { .. } => byte >= i64::from(b' '),
        _ => false,
    };
    let next = match *body.terminator(block) {
        Instruction::Branch { condition, if_true, if_false }
            if condition == Operand::Value(comparison) =>
        {
            Some(if relation == Relation::Equal { if_true } else { if_false })
        }
        _ => None,
    };
    let is_byte = is_input && relation != Relation::Ordered && (-128..256).contains(&byte);
    is_byte.then_some((byte as u8, next.filter(|next| *next > block)))
}

fn add_table(words: &mut BTreeSet<Vec<u8>>, program: &Program, table: &Symbol) {
    let named = table.addresses.iter().flat_map(|(_, target)| &program.symbols[*target].texts);
    let mut found = Vec::new();
    for text in table.texts.iter().chain(named) {
        if text
            .iter()
            .all(|byte| *byte == 0 || byte.is_ascii_graphic() || byte.is_ascii_whitespace())
        {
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
