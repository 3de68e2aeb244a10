//! A call of the C++ API as the statements that a person would write.

use super::Body;
use crate::api::cxx::{Call, Gives, Local, Passed, Passing, filled, variable_for};
use crate::api::{Function, Kind, Type};
use crate::pattern::pattern;
use crate::triage::program::Value;

impl<'a> Body<'a> {
    pub(super) fn cxx_call(
        &mut self,
        index: usize,
        function: &'a Function,
        call: &Call,
        values: &[Value],
    ) {
        let argument = |(at, value): (usize, &Value)| self.cxx_argument(function, call, at, *value);
        let arguments = Vec::from_iter(values.iter().enumerate().filter_map(argument));
        let filled =
            |text: &str, locals: &[String]| filled(&decided(text, &arguments), &arguments, locals);
        let mut locals = Vec::new();
        for Local { name, ty, initializer } in &call.locals {
            let name = self.names.fresh(name.trim_end_matches("_value"));
            self.lines.push(format!("{ty} {name}{};", filled(initializer, &locals)));
            locals.push(name);
        }
        let expression = filled(&call.expression, &locals);
        self.take_result(index, function, call, &expression);
        let moved = call.passed.iter().zip(&arguments).filter(|it| it.0.how == Passing::Moved);
        self.lines.extend(moved.map(|(_, object)| format!("delete {object};")));
    }

    fn take_result(&mut self, index: usize, function: &'a Function, call: &Call, expression: &str) {
        let (result, value) = (&function.signature.result, without_brackets(expression));
        let pointer = match &call.gives {
            Gives::Constructed(class) => format!("new {class}{expression}"),
            Gives::Object | Gives::Shared => format!("new auto({value})"),
            Gives::Reference => format!("&{expression}"),
            _ => value.clone(),
        };
        let is_used = self.program.statements.iter().any(|it| it.uses(index));
        let is_held = call.gives.is_new() || self.style.holds_results && result.is_pointer();
        let is_last = self.program.calls().next_back().is_some_and(|it| it.index == index);
        let catches = self.style.catches_each && (!is_last || self.style.holds_results);
        if !is_used && (!is_held || catches) {
            let mut statement = value + ";";
            if is_held {
                let name = self.names.fresh("result");
                self.lines.push(format!("const void *{name} = nullptr;"));
                statement = format!("{name} = {pointer};");
            }
            let can_throw = catches && !statement.starts_with("delete ");
            return self.lines.push(if can_throw {
                format!("try {{ {statement} }} catch (...) {{}}")
            } else {
                statement
            });
        }
        let is_deleted = self.program.receivers(index).any(|(call, position)| {
            let function = self.model.api.function(call.function);
            function.is_some_and(|it| {
                it.passing(position).ends_object() || it.passing(position) == Passing::Plain
            })
        });
        let class = if let Gives::Constructed(class) = &call.gives {
            Some(&**class)
        } else {
            result.pointee_record()
        };
        let name = self.names.fresh(&class.map_or("result".into(), variable_for));
        let is_local = !self.style.is_on_heap && !is_deleted;
        let (line, variable) = match &call.gives {
            Gives::Constructed(class) if is_local && expression == "()" => {
                (format!("{class} {name}{{}};"), format!("&{name}"))
            }
            Gives::Constructed(class) if is_local => {
                (format!("{class} {name}{expression};"), format!("&{name}"))
            }
            Gives::Object | Gives::Shared if is_local => {
                (format!("auto {name} = {value};"), format!("&{name}"))
            }
            Gives::Reference => (format!("auto &{name} = {value};"), format!("&{name}")),
            _ => (format!("auto *{name} = {pointer};"), name),
        };
        self.lines.push(line);
        let check = match call.gives {
            Gives::Value | Gives::Released => Some("!$0"),
            Gives::Shared => Some("!*$0"),
            _ => None,
        };
        if let Some(check) = check.filter(|_| is_used && !self.style.is_sketch) {
            self.lines.push(format!(
                "if ({}) _Exit(0);",
                filled(check, std::slice::from_ref(&variable), &[])
            ));
        }
        self.bind(index, variable, Some(result));
    }

    fn cxx_argument(
        &mut self,
        function: &Function,
        call: &Call,
        at: usize,
        value: Value,
    ) -> Option<String> {
        let (ty, Passed { spelling, how, .. }) =
            (&function.signature.parameters.get(at)?.ty, call.passed.get(at)?);
        // Among overloads, only the very type picks the right one.
        let is_picky = function.name.contains('(') && *how == Passing::Plain;
        let cast = |needs_it: bool, value: &str| {
            if needs_it { format!("({spelling}){value}") } else { value.into() }
        };
        if value == Value::NULL && ty.is_pointer() {
            return Some(cast(is_picky, "nullptr"));
        } else if self.model.api.class(ty).is_some() {
            let object = self.address(value);
            return Some(if self.is_such_an_object(value, ty, function.name.contains('(')) {
                object
            } else {
                format!("(({spelling}){object})")
            });
        }
        let shown = self.value(value, Some(ty), self.model.parameter(&function.name, at));
        Some(match ty.kind {
            Kind::Bool => (value != Value::NULL).to_string(),
            Kind::Enum(_) => cast(!shown.contains("::"), &shown),
            _ if shown.starts_with('"') => shown,
            Kind::Pointer(_) => {
                cast(is_picky && ty.points_to_const() || ty.spelling != *spelling, &shown)
            }
            _ if *how == Passing::Count => cast(shown == "0" && !copies_text(call, at - 1), &shown),
            // The least `int` is written as a `long` that is negated.
            _ if value == Value::Number(i32::MIN as u64) => cast(is_picky, &shown),
            _ => cast(is_picky && !["int", "double"].contains(&spelling.as_str()), &shown),
        })
    }

    /// Whether `value` is passed as a `wanted` without a cast.
    fn is_such_an_object(&self, value: Value, wanted: &Type, is_overloaded: bool) -> bool {
        let Value::Reference { statement, offset: 0 } = value else { return false };
        let Some(own) = self.variables.get(&statement).and_then(|it| it.ty) else { return false };
        // A subclass may hide a method, and constness may pick another. The last form leaves no such doubt.
        if self.style.is_on_heap {
            let maker =
                self.program.call(statement).and_then(|it| self.model.api.function(it.function));
            let class = match maker.and_then(|it| it.cxx.as_ref()).map(|it| &it.gives) {
                Some(Gives::Constructed(class)) => Some(class.as_str()),
                _ => own.pointee_record(),
            };
            let is_as_const = wanted.points_to_const() == own.points_to_const();
            return class == wanted.pointee_record()
                && (is_as_const || wanted.points_to_const() && !is_overloaded);
        }
        let is_base = |it: &String| Some(it.as_str()) == wanted.pointee_record();
        let is_derived = self.model.api.class(own).is_some_and(|it| it.bases.iter().any(is_base));
        (own.pointee_record() == wanted.pointee_record() || is_derived)
            && (wanted.points_to_const() || !own.points_to_const())
    }

    /// Whether the block is only the text of a `std::string`, for which a literal will do.
    pub(super) fn is_string_content(&self, block: usize) -> bool {
        let mut receivers = self.program.receivers(block);
        let Some((call, at)) = receivers.next().filter(|_| receivers.next().is_none()) else {
            return false;
        };
        let call = self.model.api.function(call.function).and_then(|it| it.cxx.as_ref());
        call.is_some_and(|call| copies_text(call, at))
    }
}

fn copies_text(call: &Call, at: usize) -> bool {
    let locals = call.locals.iter().map(|it| format!("{}{}", it.ty, it.initializer));
    locals.chain([call.expression.clone()]).any(|it| it.contains(&format!("std::string(${at}, ")))
}

/// With each `optional` written as there or not.
fn decided(text: &str, arguments: &[String]) -> String {
    let choose = |found: &regex::Captures| {
        let flag = found[1].parse().ok().and_then(|at: usize| arguments.get(at));
        if flag.is_some_and(|it| it == "true") {
            found[2].to_owned()
        } else {
            "std::nullopt".into()
        }
    };
    pattern!(r"\$(\d+) \? std::optional<[^?]*?>\(([^?]*?)\) : std::nullopt")
        .replace_all(text, choose)
        .into_owned()
}

/// Without those around the whole, or around a name at its start.
fn without_brackets(expression: &str) -> String {
    let is_infix = pattern!(r"^\(\S+ \W{1,3} .*\)$").is_match(expression);
    let inner = if is_infix { &expression[1..expression.len() - 1] } else { expression };
    pattern!(r"^\((\w+)\)").replace(inner, "$1").into_owned()
}
