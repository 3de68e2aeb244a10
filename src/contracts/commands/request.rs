//! One command, as the headers name it and declare its structs.

use itertools::Itertools;

use super::Dispatcher;
use crate::api::{Kind, Record};
use crate::contracts::structs::{Leaf, leaves};
use crate::facts::walks::Call;
use crate::facts::{Command, View};
use crate::vocabulary::{Name, hint};

pub struct Request<'a> {
    /// That of our function for it.
    pub name: String,
    /// What the constant calls it, without the library's prefix.
    pub verb: Name,
    pub command: &'a Command,
    pub structs: Vec<Struct<'a>>,
    /// The C for the value of each selector.
    pub constants: Vec<String>,
    pub takes_handle: bool,
    /// The calls in which consumers send it, in order.
    pub sent: Vec<&'a Call>,
}

pub struct Struct<'a> {
    pub parameter: usize,
    pub record: &'a Record,
    pub leaves: Vec<Leaf<'a>>,
    pub view: &'a View,
    /// It holds the selector. The others mostly hold results.
    pub is_request: bool,
}

impl<'a> Request<'a> {
    pub fn of(dispatcher: &Dispatcher<'a>, command: &'a Command) -> Option<Self> {
        let Dispatcher { api, function, handle, .. } = *dispatcher;
        let of_parameter = |(parameter, view): (usize, &'a View)| {
            // The selector may be read through another command's struct, and a struct begins with the one that it extends.
            let fit = |(name, record): &(&String, &Record)| {
                let is_checked =
                    |size| view.equals.get(&0).is_some_and(|all| all.contains(&(size as i64)));
                let views = dispatcher.commands.iter().map(|it| &it.views[parameter]);
                let users = views.filter(|it| it.records.contains(*name)).count();
                (record.size.is_some_and(is_checked), std::cmp::Reverse(users), record.size)
            };
            let known = view.records.iter().filter_map(|name| api.records.get_key_value(name));
            let (name, record) = known.max_by_key(fit)?;
            let is_request = command.selected[0].0.0 == parameter;
            record.size.and(Some(Struct {
                parameter,
                record,
                leaves: leaves(api, name)?,
                view,
                is_request,
            }))
        };
        let views = command.views.iter().enumerate().filter(|(at, _)| Some(*at) != handle);
        let is_used = |view: &View| !view.read.is_empty() || !view.written.is_empty();
        let used = views.filter(|(_, view)| is_used(view));
        let structs: Vec<Struct> = used.map(of_parameter).collect::<Option<_>>()?;
        let request = structs.iter().find(|it| it.is_request)?;
        // What the library hands out itself is an object with a tag, and no command.
        let mut results =
            api.functions.iter().filter_map(|it| it.signature.result.pointee_record());
        if results.any(|it| request.view.records.contains(it)) {
            return None;
        }
        let constant = |&((_, offset), value): &(_, i64)| {
            let leaf = request.leaves.iter().find(|it| it.offset_bits == 8 * offset)?;
            Some(
                constant_for(dispatcher, request, leaf, value)
                    .map_or(value.to_string(), str::to_owned),
            )
        };
        let constants: Vec<String> =
            command.selected.iter().map(constant).collect::<Option<_>>()?;
        let verb = verb_of(constants.last()?, &function.name);
        let takes_handle =
            handle.map(|it| &command.views[it]).is_some_and(|it| is_used(it) || it.is_passed_on);
        let name = format!("{}_{verb}", function.name);
        let is_it = |call: &&Call| {
            command
                .selected
                .iter()
                .all(|&((at, offset), value)| call.member(at, offset) == Some(value))
        };
        let sent = dispatcher.calls.iter().copied().filter(is_it).collect();
        Some(Self { name, sent, verb: Name::new(&verb), command, structs, constants, takes_handle })
    }

    /// Whether consumers change an enum of it between one call and the next, as from reading headers to frames.
    pub fn switches_mode(&self) -> bool {
        self.structs.iter().any(|filled| {
            let mut enums =
                filled.leaves.iter().filter(|it| matches!(it.field.ty.kind, Kind::Enum(_)));
            enums.any(|leaf| {
                !self
                    .sent
                    .iter()
                    .filter_map(|it| it.member(filled.parameter, leaf.offset_bits / 8))
                    .all_equal()
            })
        })
    }

    /// The first member of a request, or of a result, that is such.
    pub fn member(
        &self,
        of_request: bool,
        is_such: impl Fn(&Leaf) -> bool,
    ) -> Option<(&Struct<'a>, &Leaf<'a>)> {
        let mut structs = self.structs.iter().filter(|it| it.is_request == of_request);
        structs.find_map(|it| {
            Some((it, it.leaves.iter().find(|leaf| is_such(leaf) && !it.is_size(leaf))?))
        })
    }
}

impl Struct<'_> {
    /// Whether the caller is to put the size of the struct there.
    pub fn is_size(&self, leaf: &Leaf) -> bool {
        let compared = self.view.equals.get(&(leaf.offset_bits / 8));
        let is_compared =
            compared.zip(self.record.size).is_some_and(|(all, size)| all.contains(&(size as i64)));
        matches!(leaf.field.ty.kind, Kind::Int { .. })
            && Name::new(&leaf.field.name).says(hint::SIZE)
            && (is_compared || leaf.offset_bits == 0)
    }
}

/// Extensions add commands in enums of their own, so the member's type is only one sign.
fn constant_for<'a>(
    dispatcher: &Dispatcher<'a>,
    request: &Struct,
    selector: &Leaf,
    value: i64,
) -> Option<&'a str> {
    let api = dispatcher.api;
    let own = match &selector.field.ty.kind {
        Kind::Enum(name) => api.enums.get(name).map_or(&[][..], |it| &it.variants),
        _ => &[],
    };
    let (record, member) = (Name::new(&request.record.spelling), Name::new(&selector.field.name));
    let fit = |constant: &str| {
        let name = Name::new(constant);
        let is_own = own.iter().any(|(it, _)| it == constant);
        name.shared_words(&record) + 2 * name.shared_words(&member) + usize::from(is_own)
    };
    let named =
        api.named_integers().filter(|(_, it)| *it == value).map(|(name, _)| (fit(name), name));
    named.filter(|(fit, _)| *fit > 0).max().map(|(_, name)| name)
}

/// `LIB_CMD_SET_MODE` gives `set_mode`.
fn verb_of(constant: &str, dispatcher: &str) -> String {
    let words = constant.to_lowercase().replace('-', "minus_");
    let words = words.split('_').collect_vec();
    let prefix = match words.iter().position(|word| hint::COMMAND.includes(word)) {
        Some(position) => position + 1,
        None => {
            words.iter().zip(dispatcher.split('_')).take_while(|(one, other)| *one == other).count()
        }
    };
    words[prefix.min(words.len() - 1)..].join("_")
}
