//! Whether a crash needs its data: the same calls, made with other bytes.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use anyhow::Result;

use super::Ruling;
use super::case::{Case, SUSPECTS};
use crate::api::{ConstantValue, Kind, Type};

use crate::triage::Grade;
use crate::triage::program::{Program, Statement, Value};

const FILLERS: [u8; 3] = [b'a', 0xf1, 1];
/// How many samples must crash alike. One or two may be there as tests of this very bug.
const WITNESSES: usize = 3;

/// The maintainers would know if their own samples crashed the library when it is used as meant.
pub fn samples_crash_too(case: &Case) -> Result<Option<Ruling>> {
    let reason = "The library's own sample files crash there too, so the calls are likelier at fault than the data.";
    Ok(case.needs_only_valid_data()?.then(|| Ruling::new(Grade::Unconfirmed, reason)))
}

impl Case<'_> {
    /// Whether the crash needs these bytes, rather than any bytes of the same lengths.
    pub fn depends_on_data(&self) -> Result<bool> {
        if let Some(&known) = self.depends_on_data.get() {
            return Ok(known);
        }
        let mut depends = false;
        for filler in FILLERS {
            let other = self.with_other_data(self.program, filler, false);
            depends = depends || (other != *self.program && self.recurrence(&other)?.is_none());
        }
        Ok(*self.depends_on_data.get_or_init(|| depends))
    }

    /// Whether it needs some data to be more than filler, and the library's own samples will do for each.
    fn needs_only_valid_data(&self) -> Result<bool> {
        let samples: Vec<Vec<u8>> = self.samples().collect();
        if samples.len() < WITNESSES || !self.depends_on_data()? {
            return Ok(false);
        }
        let mut is_any_needed = false;
        for index in 0..self.call.index {
            let Some(length) = self.data_length(index).filter(|length| *length > 0) else {
                continue;
            };
            let recurs = |data: &[u8]| {
                Ok::<_, anyhow::Error>(
                    self.recurrence(&self.with_data(index, length, data))?.is_some(),
                )
            };
            if recurs(&vec![FILLERS[0]; length])? {
                continue;
            }
            let mut witnesses = 0;
            for sample in &samples {
                witnesses += usize::from(witnesses < WITNESSES && recurs(sample)?);
            }
            if witnesses < WITNESSES {
                return Ok(false);
            }
            is_any_needed = true;
        }
        Ok(is_any_needed)
    }

    /// Some of the library's sample files. Their names are hashes, so the first are a fair choice.
    fn samples(&self) -> impl Iterator<Item = Vec<u8>> {
        let (project, model) = (self.lab.triage.project, self.lab.triage.model);
        // A harness that crashes on its seeds has lost them to the artifacts.
        let corpora = model
            .targets
            .iter()
            .flat_map(|it| [project.corpus(&it.name), project.artifacts(&it.name)]);
        let files = corpora.flat_map(fs::read_dir).flatten().flatten();
        let seed = |file: fs::DirEntry| {
            Some((file.file_name().to_str()?.split_once("seed-")?.1.to_owned(), file.path()))
        };
        let seeds: BTreeMap<String, PathBuf> = files.filter_map(seed).collect();
        seeds.into_values().take(2 * SUSPECTS).flat_map(fs::read)
    }

    /// How many bytes of data the statement holds, without a terminator.
    fn data_length(&self, index: usize) -> Option<usize> {
        match &self.program.statements[index] {
            Statement::Block { content, .. }
                if self.is_data(index) && !self.is_constant(content) =>
            {
                Some(content.len())
            }
            Statement::File { content, .. } | Statement::Source { content } => Some(content.len()),
            _ => None,
        }
    }

    /// With `data` in place of the statement's `length` bytes, and the arguments that count them changed to suit.
    pub fn with_data(&self, index: usize, length: usize, data: &[u8]) -> Program {
        let mut other = self.program.clone();
        match &mut other.statements[index] {
            Statement::Block { content, size, .. } => {
                *size = *size - length as u64 + data.len() as u64;
                *content = data.to_vec();
            }
            Statement::File { content, .. } | Statement::Source { content } => {
                *content = data.to_vec()
            }
            _ => {}
        }
        let arguments = self.program.receivers(index).flat_map(|(call, _)| self.arguments_of(call));
        let counts = arguments.filter(|it| it.integer() == Some(length as i64));
        counts.fold(other, |other, it| {
            other.with_argument(it.call.index, it.position, Value::Number(data.len() as u64))
        })
    }

    /// Overwrites all data but for terminators. If `lengthens`, strings and files also grow.
    pub fn with_other_data(&self, program: &Program, filler: u8, lengthens: bool) -> Program {
        let mut other = program.clone();
        for (index, statement) in other.statements.iter_mut().enumerate() {
            let extra = |length: usize| if lengthens { 2 * length + 64 } else { 0 };
            match statement {
                Statement::Block { content, size, is_guessed }
                    if self.is_data(index) && !self.is_constant(content) =>
                {
                    let is_terminated = content.last() == Some(&0);
                    let length = content.len() - usize::from(is_terminated);
                    let is_string = !*is_guessed && length as u64 + 1 == *size;
                    let extra = if is_string { extra(length) } else { 0 };
                    *content = vec![filler; length + extra];
                    content.extend(is_terminated.then_some(0));
                    *size += extra as u64;
                }
                Statement::File { content, .. } | Statement::Source { content } => {
                    *content = vec![filler; content.len() + extra(content.len())];
                }
                Statement::Write { at, bytes }
                    if at.statement().is_some_and(|it| self.is_data(it)) =>
                {
                    bytes.fill(filler);
                }
                _ => {}
            }
        }
        other
    }

    /// Whether it is a string that the headers name, such as their version.
    fn is_constant(&self, content: &[u8]) -> bool {
        let content = content.strip_suffix(&[0]).unwrap_or(content);
        let is_it = |value: &ConstantValue| matches!(value, ConstantValue::Text(text) if text.len() > 2 && text.as_bytes() == content);
        self.api.constants.iter().any(|constant| is_it(&constant.value))
    }

    /// Whether what `statement` gave holds bytes or samples, rather than a struct, a pointer or a length.
    fn is_data(&self, statement: usize) -> bool {
        let size = self.program.block_size(statement);
        let is_plain = |ty: &Type| match ty.pointee() {
            Some(pointee) if pointee.is_integer() || pointee.kind == Kind::Float => {
                pointee.size == Some(1) || size > pointee.size
            }
            Some(pointee) => pointee.kind == Kind::Void,
            None => false,
        };
        let holds_pointers = self.program.statements.iter().any(|it| {
            matches!(it, Statement::Store { at, .. } | Statement::Load { at } if at.statement() == Some(statement))
        });
        let producer = self.program.call(statement).and_then(|it| self.api.function(it.function));
        let uses = self.arguments().filter(|it| it.value.statement() == Some(statement));
        let mut types = uses.map(|it| it.ty).chain(producer.map(|it| &it.signature.result));
        !holds_pointers && types.all(is_plain)
    }
}
