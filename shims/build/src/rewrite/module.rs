//! Reads a module's types, globals and functions.

use std::collections::HashMap;
use std::str::Lines;

use super::super::Result;
use super::instruction::{Instruction, Operand, Operation, offset_in};
use super::text;
use super::types::Types;

#[derive(Default)]
pub struct Module<'a> {
    pub types: Types<'a>,
    pub globals: Vec<Global<'a>>,
    pub functions: Vec<Function<'a>>,
    /// Names that other units can call, and that lead to hooked code.
    pub exports: Vec<&'a str>,
    /// The line that lists the module's constructors.
    pub constructors: Option<&'a str>,
    global_numbers: HashMap<&'a str, usize>,
    function_numbers: HashMap<&'a str, usize>,
}

pub struct Global<'a> {
    pub name: &'a str,
    pub ty: &'a str,
    /// Whether it is a variable that this unit's source defines.
    pub is_state: bool,
    /// The last word of a constant's value.
    pub constant: Option<&'a str>,
}

/// A function with its sanitizer checks taken out and the blocks that they split joined again,
/// so that every analysis gives the same answer whichever sanitizer is on.
#[derive(Default)]
pub struct Function<'a> {
    pub name: &'a str,
    pub parameters: Vec<Operand<'a>>,
    pub instructions: Vec<Instruction<'a>>,
    /// The calls that report a failed check.
    pub reports: Vec<Instruction<'a>>,
    /// Whether the linker may take another body in place of this one.
    pub is_copy: bool,
    labels: HashMap<&'a str, usize>,
    definitions: HashMap<&'a str, usize>,
    users: HashMap<&'a str, Vec<usize>>,
}

/// Intrinsics that take a pointer, but neither follow it nor keep it.
const INERT: &str = "dbg. lifetime. instrprof. objectsize. prefetch is.constant. invariant. assume \
    stackrestore fake.use var.annotation";

impl<'a> Module<'a> {
    pub fn parse(ir: &'a str) -> Result<Self> {
        let mut module = Self::default();
        let mut lines = ir.lines();
        let mut has_target = false;
        while let Some(line) = lines.next() {
            let understood = match line.bytes().next() {
                None | Some(b'!' | b';' | b'$') => Some(()),
                Some(b'%') => {
                    line.split_once(" = type ").map(|(name, body)| module.types.name(name, body))
                }
                Some(b'@') => module.add_global(line),
                _ if line.starts_with("define ") => {
                    module.add_function(ir, line, &mut lines)?;
                    Some(())
                }
                _ if line.starts_with("target datalayout") => {
                    has_target = true;
                    module.types.set_layout(line)
                }
                _ => ["declare ", "attributes ", "source_filename", "target ", "module asm"]
                    .iter()
                    .any(|start| line.starts_with(start))
                    .then_some(()),
            };
            understood.ok_or_else(|| refusal(ir, line))?;
        }
        if !has_target {
            return Err("this is not LLVM IR as clang writes it: it has no data layout".to_owned());
        }
        Ok(module)
    }

    pub fn global(&self, name: &str) -> Option<&Global<'a>> {
        self.global_numbers.get(name).map(|&number| &self.globals[number])
    }

    pub fn function_number(&self, name: &str) -> Option<usize> {
        self.function_numbers.get(name).copied()
    }

    fn add_global(&mut self, line: &'a str) -> Option<()> {
        let words = text::words(text::items(line).first()?);
        let name = *words.first()?;
        let kinds = ["global", "constant", "alias", "ifunc"];
        let kind = words.iter().position(|word| kinds.contains(word))?;
        let has = |linkages: &[&str]| words[..kind].iter().any(|word| linkages.contains(word));
        if name == "@llvm.global_ctors" {
            self.constructors = Some(line);
        } else if matches!(words[kind], "alias" | "ifunc") {
            self.exports.extend((!has(&["internal", "private"])).then_some(name));
        } else {
            let elsewhere =
                ["external", "extern_weak", "available_externally", "private", "appending"];
            let is_variable = words[kind] == "global";
            self.global_numbers.insert(name, self.globals.len());
            self.globals.push(Global {
                name,
                ty: words.get(kind + 1)?,
                is_state: is_variable && !has(&elsewhere) && !name.starts_with("@__llvm"),
                constant: words.last().copied().filter(|_| !is_variable),
            });
        }
        Some(())
    }

    fn add_function(&mut self, ir: &'a str, head: &'a str, lines: &mut Lines<'a>) -> Result<()> {
        let words = text::words(head.trim_end_matches('{'));
        let signature = words.iter().find(|word| word.starts_with('@'));
        let (name, parameters) =
            signature.and_then(|word| text::last_group(word)).ok_or_else(|| refusal(ir, head))?;
        let mut function = Function {
            name,
            parameters: text::items(parameters).into_iter().filter_map(Operand::parse).collect(),
            is_copy: words.contains(&"available_externally"),
            ..Function::default()
        };
        for source in statements(ir, lines).ok_or_else(|| refusal(ir, head))? {
            function.add(source).ok_or_else(|| refusal(ir, source))?;
        }
        if !function.is_copy && !words.contains(&"internal") && !words.contains(&"private") {
            self.exports.push(name);
        }
        self.function_numbers.insert(name, self.functions.len());
        self.functions.push(function);
        Ok(())
    }
}

/// The labels and instructions up to the end of a function. An instruction may take several lines.
fn statements<'a>(ir: &'a str, lines: &mut Lines<'a>) -> Option<Vec<&'a str>> {
    let mut statements: Vec<&str> = Vec::new();
    loop {
        let line = lines.next()?;
        let content = line.trim_start();
        if line == "}" {
            return Some(statements);
        } else if content.is_empty() || content.starts_with([';', '#']) {
            continue;
        } else if line.starts_with("   ") || content.starts_with(']') {
            let last = statements.last_mut()?;
            *last = &ir[offset_in(ir, last)..offset_in(ir, line) + line.len()];
        } else {
            statements.push(line);
        }
    }
}

/// The error for `part` of `ir`.
pub fn refusal(ir: &str, part: &str) -> String {
    let line = ir[..offset_in(ir, part)].matches('\n').count() + 1;
    let shown: String = part.trim().chars().take(200).collect();
    format!(
        "line {line} of the IR is not understood: {shown:?}. \
         The hooks need clang 16 or later and a 64-bit little-endian target"
    )
}

impl<'a> Function<'a> {
    fn add(&mut self, source: &'a str) -> Option<()> {
        let number = self.instructions.len();
        if !source.starts_with(' ') {
            self.labels.insert(text::words(source).first()?.strip_suffix(':')?, number);
            return Some(());
        }
        let instruction = Instruction::parse(source)?;
        if let Operation::Call { callee, .. } = instruction.operation {
            let intrinsic = callee.strip_prefix("@llvm.").unwrap_or_default();
            if INERT.split(' ').any(|start| intrinsic.starts_with(start)) {
                return Some(());
            } else if callee.starts_with("@__ubsan_handle_") {
                self.reports.push(instruction);
                return Some(());
            }
        }
        if !instruction.is_check {
            self.definitions.extend(instruction.result.map(|name| (name, number)));
            for input in &instruction.inputs {
                self.users.entry(input).or_default().push(number);
            }
            self.instructions.push(instruction);
        }
        Some(())
    }

    pub fn definition(&self, value: &str) -> Option<&Operation<'a>> {
        self.definitions.get(value).map(|&number| &self.instructions[number].operation)
    }

    pub fn users<'f>(&'f self, value: &str) -> impl Iterator<Item = (usize, &'f Instruction<'a>)> {
        let numbers = self.users.get(value).map_or(&[][..], Vec::as_slice);
        numbers.iter().map(|&number| (number, &self.instructions[number]))
    }

    /// The first instruction of each block that `end` may go to.
    pub fn successors<'f>(&'f self, end: &'f Instruction) -> impl Iterator<Item = usize> + 'f {
        end.targets.iter().filter_map(|label| self.labels.get(&label[1..]).copied())
    }

    /// Whether `address` is a local variable that is only ever loaded and stored.
    pub fn is_plain_variable(&self, address: &str) -> bool {
        matches!(self.definition(address), Some(Operation::Alloca { .. }))
            && self.users(address).all(|(_, user)| match user.operation {
                Operation::Store { stored, .. } => stored.value != address,
                _ => matches!(user.operation, Operation::Load { .. }),
            })
    }

    /// Whether `pointer` could lead anywhere but to a stack slot or a global.
    pub fn may_be_invented(&self, mut pointer: &'a str) -> bool {
        // Bounded, because text that is not valid IR can define a value by itself.
        for _ in 0..64 {
            match self.definition(pointer) {
                Some(Operation::Index { base, .. }) => pointer = base,
                Some(Operation::Alloca { .. }) => return false,
                Some(Operation::Call { callee, .. }) => {
                    return !callee.starts_with("@llvm.threadlocal.");
                }
                _ => break,
            }
        }
        let is_own_copy =
            |parameter: &Operand| parameter.value == pointer && parameter.by_value.is_some();
        pointer.starts_with('%') && !self.parameters.iter().any(is_own_copy)
    }
}
