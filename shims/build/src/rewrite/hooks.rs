//! Chooses the hooks for each instruction.

use std::collections::{BTreeSet, HashMap};
use std::fmt::Write;

use super::gates::Gate;
use super::instruction::{Instruction, Operand, Operation, offset_in};
use super::libc::{self, Length, Parameter};
use super::module::Function;
use super::places::{self, Places, Site};
use super::tables::Tables;
use super::text;
use super::types::Form;

/// The mutator finds constants up to this without help.
const SMALL: u64 = 16;

pub struct Hooks<'s, 'a> {
    places: &'s Places<'s, 'a>,
    /// The literals that each buffer is compared with.
    literals: HashMap<String, BTreeSet<Vec<u8>>>,
    temporaries: usize,
    /// The code for the instruction in hand.
    code: String,
    /// Its callee, and what is called in its place.
    callee: Option<(&'a str, String)>,
    pub tables: Tables<'s, 'a>,
    pub gates: BTreeSet<Gate>,
    /// Functions of other units, which may or may not be hooked.
    pub imports: BTreeSet<&'a str>,
}

/// A symbol that is defined if and only if the function `name` is hooked, and holds it.
pub fn marker(name: &str) -> String {
    format!("@\"intelligen.hooked.{}\"", text::symbol(name))
}

impl<'s, 'a> Hooks<'s, 'a> {
    pub fn new(places: &'s Places<'s, 'a>) -> Self {
        let (temporaries, code, callee, gates, imports) = Default::default();
        let (literals, tables) = (literals(places), Tables::new(places));
        Self { places, literals, temporaries, code, callee, tables, gates, imports }
    }

    /// An instruction with its hooks, or `None` if it is not understood.
    pub fn hooked(&mut self, site: Site) -> Option<String> {
        self.before(site)?;
        let source = self.places.module.functions[site.0].instructions[site.1].source;
        let _ = match self.callee.take() {
            Some((old, new)) => {
                let (head, rest) = source.split_at(offset_in(source, old));
                writeln!(self.code, "{head}{new}{}", &rest[old.len()..])
            }
            None => writeln!(self.code, "{source}"),
        };
        self.after(site)?;
        Some(std::mem::take(&mut self.code).trim_end().to_owned())
    }

    /// A null, misaligned or overflowing pointer is no finding if it was invented.
    pub fn before_report(&mut self, report: &Instruction) -> String {
        if let Operation::Call { callee, arguments } = &report.operation {
            let about_pointer =
                callee.contains("_type_mismatch") || callee.contains("_pointer_overflow");
            if let Some(address) =
                arguments.get(1).filter(|address| about_pointer && address.ty == "i64")
            {
                let pointer = self.compute(format!("inttoptr i64 {} to ptr", address.value));
                self.call(Gate::Foreign, &[&pointer, "null"]);
            }
        }
        std::mem::take(&mut self.code)
    }

    fn call(&mut self, gate: Gate, arguments: &[&str]) {
        self.gates.insert(gate);
        self.code += &gate.call(arguments);
    }

    fn compute(&mut self, expression: String) -> String {
        self.temporaries += 1;
        let name = format!("%intelligen.{}", self.temporaries);
        let _ = writeln!(self.code, "  {name} = {expression}");
        name
    }

    fn before(&mut self, site: Site) -> Option<()> {
        let function = &self.places.module.functions[site.0];
        match function.instructions[site.1].operation {
            Operation::Load { ty, address } | Operation::Update { ty, address }
                if function.may_be_invented(address) =>
            {
                self.load(ty, address, places::of(function, address), site)?;
            }
            Operation::Store { stored, address } if function.may_be_invented(address) => {
                let size = self.places.module.types.get(stored.ty)?.size;
                self.call(Gate::Store, &[address, &size.to_string()]);
            }
            Operation::Call { callee, ref arguments } => {
                self.before_call(site, callee, arguments)?
            }
            Operation::Compare { predicate: "eq" | "ne", ty, sides: [left, right] } => {
                match (text::integer(left), text::integer(right)) {
                    (Some(constant), _) => self.cases(ty, right, &[constant]),
                    (_, Some(constant)) => self.cases(ty, left, &[constant]),
                    _ => {
                        if let [Some(left), Some(right)] =
                            [left, right].map(|it| self.widened(ty, it))
                        {
                            self.call(Gate::Compare, &[&left, &right]);
                        }
                    }
                }
            }
            Operation::Switch { on, ref cases } => self.cases(on.ty, on.value, cases),
            _ => {}
        }
        Some(())
    }

    fn cases(&mut self, ty: &str, value: &str, cases: &[u64]) {
        if cases.iter().any(|&case| case > SMALL) {
            if let Some(value) = self.widened(ty, value) {
                let cases = self.tables.cases(cases);
                self.call(Gate::Cases, &[&value, &cases]);
            }
        }
    }

    /// `None` for what is no number of C's.
    fn widened(&mut self, ty: &str, value: &str) -> Option<String> {
        match ty {
            _ if !value.starts_with('%') => None,
            "i64" => Some(value.to_owned()),
            "i32" => Some(self.compute(format!("sext i32 {value} to i64"))),
            _ => None,
        }
    }

    /// An invented function can give a result and do nothing else. It does not stand in for one
    /// that has none, which may be meant never to return, or that may fill in a local variable.
    fn before_indirect_call(&mut self, site: Site, callee: &'a str, arguments: &[Operand<'a>]) {
        let function = &self.places.module.functions[site.0];
        let source = function.instructions[site.1].source;
        let ty = source[..offset_in(source, callee)].split_whitespace().last().unwrap_or_default();
        let is_local =
            |it: &Operand<'a>| it.value.starts_with('%') && !function.may_be_invented(it.value);
        match self.tables.result(ty).filter(|_| !arguments.iter().any(is_local)) {
            Some(result) => {
                self.call(Gate::Result, &[callee, &result]);
                let real = self.compute(format!("call ptr @intelligen_lazy_callee(ptr {callee})"));
                self.callee = Some((callee, real));
            }
            None => self.call(Gate::Foreign, &[callee, "null"]),
        }
    }

    fn after(&mut self, site: Site) -> Option<()> {
        let function = &self.places.module.functions[site.0];
        let instruction = &function.instructions[site.1];
        match &instruction.operation {
            // A wild index can lead anywhere, so it must be caught while its base is known.
            Operation::Index { base, indices, .. }
                if indices.iter().any(|index| index.value.starts_with('%'))
                    && function.may_be_invented(base) =>
            {
                self.call(Gate::Index, &[base, instruction.result?]);
            }
            Operation::Call { callee, arguments } if !instruction.ends_block => {
                let first = self.libc_parameters(callee, arguments).first().copied();
                if let (Some(Parameter::GetsPrinted), Some(count)) = (first, instruction.result) {
                    let count = self.compute(format!("sext i32 {count} to i64"));
                    let length = self.compute(format!("add i64 {count}, 1"));
                    self.call(Gate::Write, &[arguments[0].value, &length]);
                }
            }
            _ => {}
        }
        Some(())
    }

    fn load(&mut self, ty: &'a str, address: &str, place: String, start: Site) -> Option<()> {
        let ty = self.places.module.types.get(ty)?;
        if matches!(ty.form, Form::Struct(_) | Form::Array { .. }) {
            let shape = self.tables.shape(&ty, false, place, start);
            self.call(Gate::Copy, &[address, address, &ty.size.to_string(), &shape]);
        } else {
            let value = self.tables.value(&ty, &place, start);
            self.call(Gate::Load, &[address, &value]);
        }
        Some(())
    }

    fn is_hooked_here(&self, callee: &str) -> bool {
        let module = self.places.module;
        module.function_number(callee).is_some_and(|number| !module.functions[number].is_copy)
    }

    /// What libc does with each argument. Empty for a function that has libc's name but not its parameters.
    fn libc_parameters(&self, callee: &str, arguments: &[Operand]) -> Vec<Parameter> {
        let name = libc::callee_name(callee);
        let mut parameters = libc::parameters(name).to_vec();
        let has =
            |at: usize, types: &[&str]| arguments.get(at).is_some_and(|it| types.contains(&it.ty));
        let fits = |(at, parameter): (usize, &Parameter)| {
            (!parameter.can_be_prepared() || has(at, &["ptr"]))
                && parameter.length_arguments().into_iter().all(|at| has(at, &["i32", "i64"]))
        };
        let is_libc = callee.starts_with('@') && !self.is_hooked_here(callee);
        if !is_libc || libc::needs_real_memory(name) || !parameters.iter().enumerate().all(fits) {
            return Vec::new();
        }
        if parameters.last() == Some(&Parameter::Format) {
            parameters.resize(arguments.len(), libc::STRING);
        }
        parameters
    }

    fn before_call(
        &mut self,
        site: Site,
        callee: &'a str,
        arguments: &[Operand<'a>],
    ) -> Option<()> {
        let function = &self.places.module.functions[site.0];
        let parameters = self.libc_parameters(callee, arguments);
        if callee.starts_with('%') {
            self.before_indirect_call(site, callee, arguments);
        } else if libc::outlives_input(libc::callee_name(callee)) {
            self.code += "  call void @intelligen_lazy_keep_globals()\n";
        }
        let takes_thread = libc::takes_thread(libc::callee_name(callee));
        if let Some(thread) = arguments.first().filter(|it| takes_thread && it.ty == "i64") {
            let address = self.compute(format!("inttoptr i64 {} to ptr", thread.value));
            self.call(Gate::Foreign, &[&address, "null"]);
        }
        let may_be_invented =
            |it: &Operand<'a>| it.ty == "ptr" && function.may_be_invented(it.value);
        for (position, argument) in arguments.iter().enumerate() {
            if !may_be_invented(argument) {
                continue;
            } else if let Some(ty) = argument.by_value {
                let start =
                    self.places.module.function_number(callee).map_or(site, |callee| (callee, 0));
                self.load(ty, argument.value, String::new(), start)?;
            } else if callee.starts_with('%')
                || self.is_hooked_here(callee)
                || parameters.get(position).is_some_and(|it| it.can_be_prepared())
            {
                continue;
            } else if callee.starts_with('@') {
                self.imports.insert(callee);
                self.call(Gate::Foreign, &[argument.value, &marker(callee)]);
            } else {
                self.call(Gate::Foreign, &[argument.value, "null"]);
            }
        }
        let touched = || {
            let all = parameters.iter().copied().zip(arguments);
            all.filter(|(_, it)| may_be_invented(it)).map(|(parameter, it)| (parameter, it.value))
        };
        // Reads come first, as how much is written may depend on them.
        for (parameter, pointer) in touched() {
            self.prepare_read(function, parameter, pointer, arguments);
        }
        for (parameter, pointer) in touched() {
            self.prepare_write(parameter, pointer, arguments);
        }
        // One call sees to both sides of a copy.
        if let Some((side @ (Parameter::Source | Parameter::Destination), _)) = touched().next() {
            let to = usize::from(parameters[0] == Parameter::Source);
            let pointers = [arguments[to].value, arguments[1 - to].value];
            let length = self.length(side.length(), arguments);
            let shape = self.tables.shape_of_copy(site, pointers, &length);
            self.call(Gate::Copy, &[pointers[0], pointers[1], &length, &shape]);
        }
        Some(())
    }

    fn prepare_read(
        &mut self,
        function: &Function,
        parameter: Parameter,
        pointer: &str,
        arguments: &[Operand],
    ) {
        let (gate, length) = match parameter {
            Parameter::Read(length) => (Gate::Read, length),
            Parameter::Text(length) => (Gate::ReadString, length),
            Parameter::Appended(_) | Parameter::Rewritten(_) => {
                (Gate::ReadString, Length::Unbounded)
            }
            _ => return,
        };
        let length = self.length(length, arguments);
        let literals = self.tables.literals(self.literals.get(&places::of(function, pointer)));
        self.call(gate, &[pointer, &length, &literals]);
    }

    fn prepare_write(&mut self, parameter: Parameter, pointer: &str, arguments: &[Operand]) {
        use Parameter::*;
        let gate = match parameter {
            Written(_) | Rewritten(_) | GetsPrinted | Lock => Gate::Write,
            Filled(_) | GetsPointer => Gate::Store,
            GetsText | Appended(_) => Gate::WriteString,
            _ => return,
        };
        let length = self.length(parameter.length(), arguments);
        if gate == Gate::WriteString {
            let appends = if parameter == GetsText { "0" } else { "1" };
            self.call(gate, &[pointer, arguments[1].value, &length, appends]);
        } else {
            self.call(gate, &[pointer, &length]);
        }
    }

    fn length(&mut self, length: Length, arguments: &[Operand]) -> String {
        match length {
            Length::Unbounded => "-1".to_owned(),
            Length::Fixed(length) => length.to_string(),
            Length::Argument(at) if arguments[at].ty == "i64" => arguments[at].value.to_owned(),
            Length::Argument(at) => {
                self.compute(format!("sext i32 {} to i64", arguments[at].value))
            }
            Length::Product(size, count) => {
                let [size, count] =
                    [size, count].map(|at| self.length(Length::Argument(at), arguments));
                self.compute(format!("mul i64 {size}, {count}"))
            }
        }
    }
}

fn literals(places: &Places) -> HashMap<String, BTreeSet<Vec<u8>>> {
    let mut literals: HashMap<_, BTreeSet<_>> = HashMap::new();
    for function in &places.module.functions {
        for instruction in &function.instructions {
            let Operation::Call { callee, arguments } = &instruction.operation else { continue };
            let compares = libc::compares_terminator(libc::callee_name(callee));
            let (Some(terminated), [left, right, ..]) = (compares, &arguments[..]) else {
                continue;
            };
            for (buffer, other) in [(left, right), (right, left)] {
                let constant = places.module.global(other.value).and_then(|global| global.constant);
                if let Some(mut bytes) = constant.and_then(text::string) {
                    let length = arguments.get(2).and_then(|length| text::integer(length.value));
                    let whole = bytes.len() - usize::from(!terminated && bytes.ends_with(&[0]));
                    bytes.truncate(length.map_or(whole, |length| length as usize));
                    literals.entry(places::of(function, buffer.value)).or_default().insert(bytes);
                }
            }
        }
    }
    literals
}
