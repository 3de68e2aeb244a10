//! Arguments that point to a block of the harness's, and the members in it.

use std::collections::BTreeMap;

use super::{Made, Writer, per};
use crate::api::{Kind, Type};
use crate::contracts::{Argument, Member, Role, Timing, Values};
use crate::emit::syntax::{self, byte_string, slice};

impl<'a> Writer<'a, '_> {
    pub(super) fn memory(&mut self, argument: &'a Argument, siblings: &[Made]) -> Made {
        let (name, role) = (&argument.name, &argument.role);
        let width = argument.ty.pointee().and_then(|pointee| pointee.size).unwrap_or(8);
        if matches!(
            role,
            Role::Buffer { .. }
                | Role::Text { .. }
                | Role::Strings
                | Role::Cursor
                | Role::Advancing { is_input: true }
                | Role::Fixed { is_input: true, .. }
                | Role::SpareRoom { is_input: true, .. }
                | Role::Huge { is_input: true }
                | Role::Rows { is_input: true }
        ) {
            self.bytes(argument);
        }
        let api = self.catalog.api;
        let size_of =
            |size: &u64| syntax::size_of(api, argument.ty.pointee().unwrap_or(&argument.ty), *size);
        let allocation = match role {
            Role::Buffer { element, is_terminated: false } => {
                format!("run.buffer(bytes, {})", size_of(element))
            }
            Role::Buffer { element, .. } => format!("run.terminated(bytes, {})", size_of(element)),
            Role::Text { element, .. } => format!("run.string(bytes, {})", size_of(element)),
            Role::Literal(text) => format!("run.string({}, 1)", byte_string(text.as_bytes())),
            Role::Strings => "run.strings(bytes)".into(),
            Role::Output { element } => {
                self.reading(argument, "Number", format!("run.output({element})"))
            }
            Role::Advancing { is_input: true } => "run.buffer(bytes, 1)".into(),
            Role::Advancing { .. } => self.reading(argument, "Number", "run.output(1)".into()),
            Role::Fixed { bytes, is_input: true } => format!("run.fixed(bytes, {bytes})"),
            Role::SpareRoom { least, is_input } => {
                format!("run.with_spare_room({}, {least})", if *is_input { "bytes" } else { "&[]" })
            }
            Role::Huge { is_input: true } => "run.huge_input(bytes)".into(),
            Role::Huge { .. } => "run.huge_output()".into(),
            Role::Rows { is_input: true } => "run.input_rows(bytes)".into(),
            Role::Rows { .. } => "run.output_rows()".into(),
            Role::Fixed { bytes: size, .. }
            | Role::Struct { size, .. }
            | Role::Initialised { size, .. } => format!("run.zeroed({})", size_of(size)),
            _ => format!("run.zeroed({})", size_of(&width)),
        };
        let mut block = self.bind(name, &allocation);
        if !argument.sizes.is_empty() {
            let sizes = slice(&argument.sizes, |it| match *it.end() {
                u64::MAX => format!("{}..=usize::MAX", it.start()),
                _ => format!("{it:?}"),
            });
            let terminator = match role {
                Role::Text { element, .. } | Role::Buffer { element, is_terminated: true } => {
                    *element
                }
                _ => 0,
            };
            let fitted = format!("run.fitted({block}, {sizes}, {terminator})");
            block = self.bind(&format!("{name}_fitted"), &fitted);
        }
        let (mut members, mut value) = (Vec::new(), format!("{block}.start()"));
        match role {
            Role::Advancing { .. } => {
                let cell =
                    self.bind(&format!("{name}_cell"), &format!("run.zeroed({})", size_of(&width)));
                self.line(format!("{cell}.set_pointer(0, {block}.start::<u8>());"));
                value = format!("{cell}.start()");
            }
            Role::Cursor => self.line(format!(
                "{block}.set_pointer(0, run.with_spare_room(bytes, 0).start::<u8>());"
            )),
            Role::Cell(values) if *values != Values::only(0) => {
                let number = self.number(argument, values);
                self.line(format!("{block}.set(0, {width}, {number});"));
            }
            Role::LengthCell { of, unit } => {
                let length = format!("{}.size() as i64{}", siblings[*of].block, per(*unit));
                self.line(format!("{block}.set(0, {width}, {length});"));
            }
            Role::Struct { members: all, .. } | Role::Initialised { members: all, .. } => {
                members = self.fill(&block, &argument.ty, all)
            }
            _ => {}
        }
        if argument.is_nullable {
            // Without a table that opens files, the library opens them itself.
            let is_setting = matches!(role, Role::Struct { members, .. } if !members.is_empty())
                && (role.carries_data() == 0 || role.opens_files());
            let nullable = match role {
                Role::Buffer { .. } | Role::Text { .. } | Role::Output { .. } | Role::Strings => {
                    format!("run.null_if_empty({block})")
                }
                _ if is_setting => format!("run.or_null({value})"),
                _ => format!("run.rarely_null({value})"),
            };
            self.reading(argument, "Choice", "null".into());
            value = self.bind_pointer(&argument.ty, &format!("{name}_or_null"), &nullable);
        }
        Made { value, block, object: None, members }
    }

    pub(super) fn fill(&mut self, block: &str, ty: &Type, members: &'a [Member]) -> Vec<Made> {
        let made = self.group(members.iter().map(|member| &member.value), &BTreeMap::new());
        for (Member { offset_bits, width_bits, timing, value: member }, made) in
            members.iter().zip(&made)
        {
            let (api, value) = (self.catalog.api, &made.value);
            let offset = syntax::offset(api, ty, offset_bits / 8);
            let width = syntax::size_of(api, &member.ty, member.ty.size.unwrap_or(8));
            let store = match (&member.role, width_bits) {
                (_, Some(bits)) => match syntax::member(api, ty, &format!("set_{}", member.name)) {
                    Some((record, set)) => {
                        let is_flag = member.ty.kind == Kind::Bool;
                        let value =
                            if is_flag { value.replace(" as _", " != 0") } else { value.clone() };
                        format!("{block}.change(|it: &mut {record}| it.{set}({value}));")
                    }
                    None => format!("{block}.set_bits({offset_bits}, {bits}, {value});"),
                },
                (Role::Float, _) => format!("{block}.set_float({offset}, {width}, {value});"),
                _ if member.ty.is_pointer() => format!(
                    "{block}.set_pointer({offset}, {});",
                    value.replace(".start()", ".start::<u8>()")
                ),
                _ if member.ty.is_integer() => format!("{block}.set({offset}, {width}, {value});"),
                _ => format!("{block}.set_bytes({offset}, {});", made.block),
            };
            let is_first =
                format!("run.once({block}.start::<u8>(), step_id({:?})).is_ok()", member.name);
            let condition = match timing {
                Timing::Always => None,
                Timing::Once => Some(is_first),
                Timing::OnceIfChosen => Some(
                    self.reading(member, "Choice", "run.one_of(&[false, true])".into())
                        + " && "
                        + &is_first,
                ),
            };
            self.line(condition.map_or(store.clone(), |it| format!("if {it} {{\n{store}\n}}")));
        }
        made
    }
}
