//! Arguments that are objects from earlier calls.

use super::{Made, Writer};
use crate::contracts::{Argument, Need, Object, Results};
use crate::emit::syntax;

impl<'a> Writer<'a, '_> {
    pub(super) fn object(
        &mut self,
        argument: &'a Argument,
        object: &'a Object,
        given: Option<&String>,
    ) -> Made {
        let (api, name, kind) = (self.catalog.api, &argument.name, self.catalog.kind(&object.kind));
        let need = format!("Need::{:?}", object.need);
        let may_be_null = argument.is_nullable && object.refill.is_none();
        let shape = if may_be_null { "OptionalObject" } else { "Object" };
        self.reading(argument, &format!("{shape}({kind})"), "object".into());
        let pointer = argument.ty.pointee().filter(|_| object.by_address).unwrap_or(&argument.ty);
        let ty = syntax::pointer_type(api, pointer);
        let variable = match given {
            Some(variable) => {
                self.line(match object.need {
                    Need::Read | Need::Change => format!("run.pass({variable})?;"),
                    _ => format!("run.pass_if({variable}, {need})?;"),
                });
                variable.clone()
            }
            None if may_be_null => {
                self.bind_pointer(pointer, name, &format!("run.object_or_null({kind}, {need})"))
            }
            None => self.bind_pointer(pointer, name, &format!("run.object({kind}, {need})?")),
        };
        let mut made = Made {
            value: if given.is_some() { format!("{variable}.cast()") } else { variable.clone() },
            object: Some(variable.clone()),
            ..Made::default()
        };
        if object.results == Results::Read {
            self.line(format!("run.require_filled({variable})?;"));
        }
        for (rule, functions) in [("after", &object.after), ("never_after", &object.never_after)] {
            if !functions.is_empty() {
                let steps = syntax::step_ids(functions);
                self.line(format!("run.require_{rule}({variable}, {steps})?;"));
            }
        }
        for asserted in &object.preconditions {
            self.line("// The call needs this of one of the object's members.");
            let state = if asserted.is_zero { "zero" } else { "set" };
            let offset = syntax::offset(api, pointer, asserted.offset);
            self.line(format!("run.require_{state}({variable}, {offset}, {})?;", asserted.size));
        }
        if object.by_address {
            let slot =
                self.bind(&format!("{name}_slot"), &format!("run.zeroed(size_of::<{ty}>())"));
            self.line(format!("{slot}.set_pointer(0, {variable});"));
            made.value = format!("{slot}.start()");
        }
        if let Some((size, members)) = &object.refill {
            let size = syntax::size_of(api, pointer.pointee().unwrap_or(pointer), *size);
            made.block =
                self.bind(&format!("{name}_fields"), &format!("Block::of({variable}, {size})"));
            made.members = self.fill(&made.block, pointer, members);
        }
        made
    }
}
