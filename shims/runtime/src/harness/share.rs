//! Turns one harness's input into another's. The common form is a plain list of calls, with no payload.

use super::{Harness, Payload, Shape, Step};
use crate::input::{self, Call, Field, Input};

impl Harness {
    /// Writes the calls that `input` really made, with the payload in its field.
    pub(super) fn export(
        &self,
        input: Input,
        made_calls: &[(u32, Option<usize>)],
        message: &mut Vec<u8>,
    ) {
        let mut with_payload = Call::default();
        let mut fields = Vec::new();
        match self.payload {
            Payload::LazyStore => return message.clear(),
            Payload::Unused => {}
            Payload::Field(step, index) => {
                input.call(step.id).write_replacing(
                    index,
                    Field { choice: 0, bytes: input.payload },
                    &mut fields,
                );
                with_payload = Call { step: step.id, fields: &fields };
            }
        }
        let call = |&(step, position): &(u32, Option<usize>)| match position {
            _ if step == with_payload.step => with_payload,
            Some(position) => input.calls().nth(position).unwrap_or_default(),
            None => Call { step, fields: &[] },
        };
        input::write(message, &[], made_calls.iter().map(call));
    }

    /// Writes the input that comes nearest to the calls in `message`, if there is a use for them here.
    pub(super) fn import(&self, message: &[u8], out: &mut Vec<u8>) -> bool {
        let (message, mut fields) = (Input::parse(message), Vec::new());
        let steps = || self.fixed.iter().copied().chain(self.optional_steps());
        let known = message.calls().filter(|call| steps().any(|step: &Step| step.id == call.step));
        let Payload::Field(step, index) = self.payload else {
            input::write(out, &[], known);
            return matches!(self.payload, Payload::Unused)
                && Input::parse(out).calls().next().is_some();
        };
        // Another function of the same library is likely to read the same format.
        let own = Some(message.call(step.id).field(index).bytes).filter(|bytes| !bytes.is_empty());
        message.call(step.id).write_replacing(index, Field::default(), &mut fields);
        let others = known.filter(|call| call.step != step.id);
        input::write(
            out,
            own.unwrap_or(message.longest_field()),
            others.chain([Call { step: step.id, fields: &fields }]),
        );
        true
    }
}

impl Step {
    /// The position of the field that it mainly works on.
    pub(super) fn data_field(&self) -> Option<usize> {
        self.fields.iter().position(|shape| *shape == Shape::Data)
    }
}
