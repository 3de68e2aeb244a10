//! One library call in Rust: its arguments, the call, and what becomes of its results.

use std::collections::BTreeMap;

use super::arguments::{Field, Made, Writer};
use super::catalog::Catalog;
use super::syntax::{self, Scope, identifier, slice};
use crate::api::cxx::Gives;
use crate::api::{Kind, Type};
use crate::claims::Failure;
use crate::contracts::{
    Argument, Bond, Contract, Destructor, Party, Product, Results, Role, Success,
};
use crate::facts::walks::Check;
use crate::plan::Step;
use crate::vocabulary::Name;

const MOST_PASSED_OVER: usize = 100;

/// How a call fits into a harness.
#[derive(Default)]
pub struct Placement {
    /// Variables for the arguments that are objects from earlier calls.
    pub given: BTreeMap<usize, String>,
    /// The expression for its main data, where that is not a field of its own.
    pub data: &'static str,
    pub is_in_pieces: bool,
    /// A product that later calls need, and the name for it.
    pub wanted: Option<(Party, String)>,
    pub needs_result: bool,
}

pub struct Written {
    pub code: String,
    pub fields: Vec<Field>,
    pub main_field: Option<usize>,
    /// The variable for the wanted product.
    pub product: Option<String>,
    /// The variable for the result, if there is one.
    pub result: String,
}

pub fn write<'a>(
    catalog: &'a Catalog<'a>,
    scope: &mut Scope<'a>,
    step: &Step<'a>,
    placement: &Placement,
) -> Written {
    let contract = step.contract;
    let main_data =
        contract.data_argument().map(|index| (carrier(&contract.arguments[index]), placement.data));
    let is_deep = step.weight() > 1 || !placement.data.is_empty();
    let mut writer = Writer {
        catalog,
        scope,
        code: String::new(),
        fields: Vec::new(),
        main_data,
        is_deep,
        has_object: contract.first_object().is_some(),
        main_field: None,
        is_in_pieces: placement.is_in_pieces,
    };
    let made = writer.group(&contract.arguments, &placement.given);
    let (result, products, counts) = Default::default();
    let mut call = Call { writer, contract, made, placement, result, products, counts };
    call.note_counts();
    call.invoke();
    call.forget_parts();
    call.take_products();
    call.update_objects();
    call.keep_output();
    let product = placement.wanted.as_ref().and_then(|(party, _)| call.variable(*party));
    let Writer { code, fields, main_field, .. } = call.writer;
    Written { code, fields, main_field, product, result: call.result }
}

/// The condition under which `result` fails the check.
pub fn failure_of(check: Check, contract: &Contract, result: &str) -> String {
    let bits = 8 * contract.result_type().size.unwrap_or(8);
    match check {
        Check::Is(value) => format!("{result} as i{bits} != {value}_i64 as i{bits}"),
        Check::IsNot(value) => format!("{result} as i{bits} == {value}_i64 as i{bits}"),
        Check::NotNegative => format!("({result} as i{bits}) < 0"),
    }
}

/// The argument itself, or the member of it that carries its data.
fn carrier(argument: &Argument) -> &Argument {
    let members = argument.role.members().iter().map(|member| &member.value);
    members.rev().max_by_key(|member| member.role.carries_data()).map_or(argument, carrier)
}

fn destructor_path(destructor: &Destructor) -> String {
    format!("&destructors::{}", identifier(&destructor.function))
}

struct Call<'a, 'b> {
    writer: Writer<'a, 'b>,
    contract: &'a Contract,
    made: Vec<Made>,
    placement: &'b Placement,
    result: String,
    /// The variables for what the call has given.
    products: Vec<(Party, String)>,
    /// Those for the reference counts of its arguments before the call.
    counts: BTreeMap<usize, String>,
}

impl Call<'_, '_> {
    fn variable(&self, party: Party) -> Option<String> {
        match (self.products.iter().find(|(made_by, _)| *made_by == party), party) {
            (Some((_, variable)), _) => Some(variable.clone()),
            (None, Party::Argument(index)) => self.made[index].object.clone(),
            (None, Party::Result) => None,
        }
    }

    /// The name that later calls want for `party`, or else `otherwise`.
    fn name_for(&self, party: Party, otherwise: &str) -> String {
        let wanted = self.placement.wanted.as_ref().filter(|(wanted, _)| *wanted == party);
        wanted.map_or(otherwise, |(_, name)| name).to_owned()
    }

    /// The output buffer whose length the call returns.
    fn counted_output(&self) -> Option<usize> {
        let contract = self.contract;
        let output = contract.roles().position(|role| {
            matches!(
                role,
                Role::Output { .. }
                    | Role::SpareRoom { is_input: false, .. }
                    | Role::Huge { is_input: false }
            )
        })?;
        let has_cell =
            contract.roles().any(|it| matches!(it, Role::LengthCell { of, .. } if *of == output));
        (matches!(contract.result_type().kind, Kind::Int { .. }) && !has_cell).then_some(output)
    }

    fn note_counts(&mut self) {
        for link in self.contract.links.iter().filter(|it| it.bond == Bond::ReferredToBy) {
            if let (Party::Argument(at), Some(object)) = (link.object, self.variable(link.object)) {
                let counts = self.writer.bind("counts_before", &format!("run.counts({object})"));
                self.counts.insert(at, counts);
            }
        }
    }

    fn invoke(&mut self) {
        let contract = self.contract;
        let result = contract.result_type();
        if let Some(object) =
            self.made.iter().find_map(|made| made.object.clone()).filter(|_| contract.is_once)
        {
            self.writer.line(format!("run.once({object}, step_id({:?}))?;", contract.name()));
        }
        if contract.property().is_some() {
            self.writer.line("run.only_compare();");
        }
        let passed = self.made.iter().take(contract.passed().count());
        let mut values: Vec<String> = passed.map(|made| made.value.clone()).collect();
        if result.record().is_some() && !contract.returns_an_object_by_value() {
            let size = syntax::size_of(self.writer.catalog.api, result, result.size.unwrap_or(0));
            values.push(format!("run.zeroed({size}).start()"));
        }
        let call = format!("c::{}({})?", identifier(contract.name()), values.join(", "));
        if contract.has_cursor {
            self.writer.comment("The input says how many items to pass over first.");
            let count = self.writer.count("items", MOST_PASSED_OVER);
            let is_over = match result.kind {
                Kind::Pointer(_) => format!("{call}.is_null()"),
                _ => format!("{call} as i32 <= 0"),
            };
            self.writer
                .line(format!("for _ in 0..{count} {{\nif {is_over} {{\nreturn Ok(());\n}}\n}}"));
        }
        if contract.result != Product::Nothing
            || self.placement.needs_result
            || matches!(contract.success, Success::Zero | Success::NonZero)
            || self.counted_output().is_some()
            || contract.objects().any(|it| it.results == Results::Written || it.ends_on.is_some())
        {
            self.result = self.writer.scope.fresh(&self.name_for(Party::Result, "result"));
            let cast = if result.points_to_const() { ".cast_mut()" } else { "" };
            self.writer.line(format!("let {} = {call}{cast};", self.result));
        } else {
            self.writer.line(format!("{call};"));
        }
        if let Some(teardown) = &contract.teardown {
            self.writer.line(format!("run.finally({});", destructor_path(teardown)));
        }
    }

    /// Before the products are taken, which are parts that are there now.
    fn forget_parts(&mut self) {
        for (role, made) in self.contract.roles().zip(&self.made) {
            if let Some(object) =
                made.object.as_ref().filter(|_| role.object().is_some_and(|it| it.loses_parts))
            {
                self.writer.line(format!("run.forget_parts({object});"));
            }
        }
    }

    fn take_products(&mut self) {
        let (contract, catalog) = (self.contract, self.writer.catalog);
        for (party, product) in
            contract.products().into_iter().filter(|it| it.1 != Product::Nothing)
        {
            let subject = contract.party_name(party).replacen("the", "The", 1);
            self.writer.comment(&format!("{subject} is {}.", product.summary()));
            let mut is_initialised = false;
            let variable = match party {
                Party::Result => self.result.clone(),
                Party::Argument(index) => {
                    let Argument { name, ty, role, .. } = &contract.arguments[index];
                    is_initialised = matches!(role, Role::Initialised { .. });
                    let (ty, source) = if is_initialised {
                        (ty, "start")
                    } else {
                        (ty.pointee().unwrap_or(ty), "pointer")
                    };
                    let name = self.name_for(party, &format!("new_{name}"));
                    let block = &self.made[index].block;
                    self.writer.bind_pointer(ty, &name, &format!("{block}.{source}()"))
                }
            };
            let statement = match &product {
                Product::Owned { kind, destructor } => {
                    let is_id = party == Party::Result
                        && catalog.api.least_id(contract.result_type()).is_some();
                    let method = match () {
                        _ if is_initialised || is_id => "adopt",
                        _ if contract.function.is_getter() => "take_out",
                        _ => "own",
                    };
                    let destructor = destructor.as_ref().map(destructor_path);
                    let destructor = destructor.map_or("None".into(), |it| format!("Some({it})"));
                    format!("run.{method}({variable}, {}, {destructor});", catalog.kind(kind))
                }
                Product::Borrowed { kind, .. } if is_initialised => {
                    format!("run.adopt_view({variable}, {});", catalog.kind(kind))
                }
                Product::Borrowed { kind, is_const } => {
                    let method = if *is_const { "borrow_const" } else { "borrow" };
                    format!("run.{method}({variable}, {});", catalog.kind(kind))
                }
                _ => format!(
                    "run.own_memory({variable}, {});",
                    slice(product.destructors(), destructor_path)
                ),
            };
            let result = &self.result;
            self.writer.line(match contract.success {
                Success::Zero if is_initialised => format!("if {result} == 0 {{\n{statement}\n}}"),
                Success::NonZero if is_initialised => {
                    format!("if {result} != 0 {{\n{statement}\n}}")
                }
                Success::HasPointer if is_initialised => {
                    let block = &self.made[contract.function.signature.parameters.len()].block;
                    let offsets = self.pointer_offsets(contract.result_type());
                    format!("if {block}.has_pointer({offsets}) {{\n{statement}\n}}")
                }
                _ => statement,
            });
            self.products.push((party, variable));
        }
    }

    fn pointer_offsets(&self, ty: &Type) -> String {
        let api = self.writer.catalog.api;
        slice(api.pointer_offsets(ty), |at| syntax::offset(api, ty, at))
    }

    fn update_objects(&mut self) {
        let contract = self.contract;
        for (role, made) in contract.roles().zip(&self.made) {
            let (Some(object), Some(variable)) = (role.object(), &made.object) else { continue };
            if object.results == Results::Written {
                self.writer.line(format!("run.filled({variable}, {} >= 0);", self.result));
            }
            if let Some(failure) = object.ends_on {
                let check =
                    if failure == Failure::Zero { Check::IsNot(0) } else { Check::NotNegative };
                let failed = failure_of(check, contract, &self.result);
                self.writer.line(format!("if {failed} {{\nrun.finished({variable});\n}}"));
            }
            if object.is_freed {
                self.writer.line(format!("run.gone({variable});"));
            } else if object.is_finished {
                self.writer.line(format!("run.finished({variable});"));
            } else if object.is_rearranged {
                self.writer.line(format!("run.rearranged({variable});"));
            }
        }
        if self.writer.catalog.prerequisites.contains(contract.name()) {
            let taken = self.made.iter().filter_map(|made| made.object.as_ref());
            for object in taken.chain(self.products.iter().map(|(_, variable)| variable)) {
                self.writer
                    .line(format!("run.note_call({object}, step_id({:?}));", contract.name()));
            }
        }
        for link in &contract.links {
            let Some(object) = self.variable(link.object) else { continue };
            let Some(other) = self.variable(link.other) else { continue };
            let call = match (link.bond, link.object) {
                (Bond::MovedInto, Party::Argument(at)) => {
                    let ty = &contract.function.signature.parameters[at].ty;
                    format!("moved_into({object}, {other}, {})", self.pointer_offsets(ty))
                }
                (Bond::ReferredToBy, Party::Argument(at)) => {
                    format!("referred_to_by({object}, {other}, {})", self.counts[&at])
                }
                (Bond::HeldBy | Bond::ReferredToBy | Bond::MovedInto, _) => {
                    format!("held_by({object}, {other})")
                }
                (Bond::DependsOn, _) => format!("depends_on({object}, {other})"),
                (Bond::Aliases, _) => format!("aliases({object}, {other})"),
            };
            self.writer.comment(&format!("Now {}.", contract.link_summary(link)));
            self.writer.line(format!("run.{call};"));
        }
    }

    /// Offers what the call wrote to later calls, so that a reader gets what a writer produced.
    fn keep_output(&mut self) {
        let contract = self.contract;
        let keep = |output: &Made, length: String| {
            format!("run.keep_output({}.start::<u8>(), {length});", output.block)
        };
        let cell = |index: usize| {
            let width = contract.arguments[index].ty.pointee().and_then(|it| it.size).unwrap_or(8);
            format!("{}.get(0, {width})", self.made[index].block)
        };
        let mut kept = self
            .counted_output()
            .map(|it| keep(&self.made[it], format!("{} as usize", self.result)));
        let size_cell = contract.arguments.iter().position(|argument| {
            matches!(argument.role, Role::Cell(_)) && Name::new(&argument.name).is_length()
        });
        for (index, argument) in contract.arguments.iter().enumerate() {
            if let Role::LengthCell { of, .. } = argument.role
                && matches!(
                    contract.arguments[of].role,
                    Role::Output { .. } | Role::SpareRoom { .. } | Role::Huge { .. }
                )
            {
                kept = Some(keep(&self.made[of], cell(index)));
            }
            // A stream counts down the room that is left.
            for member in argument.role.object().map_or(&[][..], |_| argument.role.members()) {
                if let Role::Length { of, .. } = member.value.role
                    && matches!(argument.role.members()[of].value.role, Role::Output { .. })
                {
                    let (stream, api) = (&self.made[index], self.writer.catalog.api);
                    let offset = syntax::offset(api, &argument.ty, member.offset_bits / 8);
                    let (output, width) = (&stream.members[of], member.value.ty.size.unwrap_or(8));
                    let left = format!("{}.get({offset}, {width})", stream.block);
                    let written = format!("{}.size().saturating_sub({left})", output.block);
                    kept = Some(keep(output, written));
                }
            }
        }
        for (party, product) in contract.products() {
            if let (Product::Memory { is_text: true, .. }, Some(variable)) =
                (product, self.variable(party))
            {
                kept = Some(size_cell.map_or_else(
                    || format!("run.keep_text({variable});"),
                    |index| format!("run.keep_output({variable}, {});", cell(index)),
                ));
            }
        }
        if contract.function.cxx.as_ref().is_some_and(|it| it.gives == Gives::Output) {
            kept = Some("run.keep_returned();".into());
        }
        kept.into_iter().for_each(|statement| self.writer.line(statement));
    }
}
