//! Sizes and layouts of IR types.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::text;

#[derive(Debug)]
pub struct Type<'a> {
    pub name: &'a str,
    /// The bytes that a load or store touches.
    pub size: u64,
    align: u64,
    pub form: Form<'a>,
}

#[derive(Debug)]
pub enum Form<'a> {
    Integer,
    Pointer,
    /// Floats and vectors.
    Bits,
    Array {
        element: Rc<Type<'a>>,
        count: u64,
    },
    /// The fields, with their offsets.
    Struct(Vec<(u64, Rc<Type<'a>>)>),
}

impl Type<'_> {
    /// The distance between two of them in an array.
    pub fn stride(&self) -> u64 {
        self.size.next_multiple_of(self.align)
    }
}

/// Far above any real object, and low enough that no sum of two sizes needs a check.
const LARGEST: u64 = 1 << 48;
const DEEPEST: usize = 100;

#[derive(Default)]
pub struct Types<'a> {
    bodies: HashMap<&'a str, &'a str>,
    known: RefCell<HashMap<&'a str, Rc<Type<'a>>>>,
    widest_integer_align: u64,
}

impl<'a> Types<'a> {
    /// A struct, by a name that need not be a part of the module's text.
    pub fn named(&self, name: &str) -> Option<Rc<Type<'a>>> {
        self.get(self.bodies.get_key_value(name)?.0)
    }

    pub fn name(&mut self, name: &'a str, body: &'a str) {
        self.bodies.insert(name, body);
    }

    /// Fails unless the target is little-endian with 64-bit pointers.
    pub fn set_layout(&mut self, line: &str) -> Option<()> {
        self.widest_integer_align = if line.contains("-i128:128") { 16 } else { 8 };
        (line.contains("\"e") && !line.contains("-p:32") && !line.contains("-p:16")).then_some(())
    }

    pub fn get(&self, name: &'a str) -> Option<Rc<Type<'a>>> {
        self.nested(name, 0)
    }

    fn nested(&self, name: &'a str, depth: usize) -> Option<Rc<Type<'a>>> {
        if let Some(known) = self.known.borrow().get(name) {
            return Some(known.clone());
        } else if depth > DEEPEST {
            return None;
        }
        let body = self.bodies.get(name).copied().unwrap_or(name);
        let (size, align, form) =
            self.measure(body, depth + 1).filter(|(size, ..)| *size < LARGEST)?;
        let ty = Rc::new(Type { name, size, align, form });
        self.known.borrow_mut().insert(name, ty.clone());
        Some(ty)
    }

    fn measure(&self, body: &'a str, depth: usize) -> Option<(u64, u64, Form<'a>)> {
        let packed = text::enclosed(body, "<{", "}>");
        if let Some(list) = packed.or_else(|| text::enclosed(body, "{", "}")) {
            let (mut size, mut align, mut fields) = (0u64, 1, Vec::new());
            for name in text::items(list) {
                let field = self.nested(name, depth).filter(|_| size < LARGEST)?;
                let field_align = if packed.is_some() { 1 } else { field.align };
                let offset = size.next_multiple_of(field_align);
                (size, align) = (offset + field.stride(), align.max(field_align));
                fields.push((offset, field));
            }
            return Some((size.next_multiple_of(align), align, Form::Struct(fields)));
        }
        let vector = text::enclosed(body, "<", ">");
        if let Some(sequence) = vector.or_else(|| text::enclosed(body, "[", "]")) {
            let (count, element) = sequence.split_once(" x ")?;
            let (count, element) = (count.parse::<u64>().ok()?, self.nested(element, depth)?);
            let size = count.checked_mul(element.stride())?;
            return Some(match vector {
                Some(_) => (size, size.checked_next_power_of_two()?, Form::Bits),
                None => (size, element.align, Form::Array { element, count }),
            });
        }
        Some(match body {
            "ptr" => (8, 8, Form::Pointer),
            "half" | "bfloat" => (2, 2, Form::Bits),
            "float" => (4, 4, Form::Bits),
            "double" => (8, 8, Form::Bits),
            "x86_fp80" => (10, 16, Form::Bits),
            "fp128" | "ppc_fp128" => (16, 16, Form::Bits),
            _ => {
                let size = u64::from(body.strip_prefix('i')?.parse::<u32>().ok()?).div_ceil(8);
                let align = size.next_power_of_two().min(self.widest_integer_align.max(8));
                (size, align, Form::Integer)
            }
        })
    }
}
