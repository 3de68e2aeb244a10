//! Turns rustc's debug information into types and values.

use std::collections::BTreeMap;

use super::ir::{Module, Node};
use super::{Field, Item, Kind, Record, RecordId, Role, Signature, Type, Value};
use crate::pattern::{Pattern, compiled};

static MODULE_PATH: Pattern = compiled!(r"\w+::");

pub struct Reader<'a> {
    pub module: &'a Module<'a>,
    pub records: BTreeMap<RecordId, Record>,
}

impl Reader<'_> {
    pub fn item(&mut self, probe: &str, name: &str, role: &Role) -> Option<Item> {
        let node = self.module.type_of(probe)?;
        let (role, ty) = if let Role::Constant(_) = role {
            let ty = self.ty(&node)?;
            (Role::Constant(self.value(probe, &ty)), ty)
        } else {
            let pointer = node.child("baseType")?;
            // The pointer to a type of no fixed size is a struct, with no base.
            (role.clone(), self.ty(&pointer.child("baseType").unwrap_or(pointer))?)
        };
        Some(Item { name: name.into(), role, ty })
    }

    fn value(&self, probe: &str, ty: &Type) -> Option<Value> {
        if let Some(target) = self.module.target_of(probe) {
            let text = String::from_utf8(self.module.bytes_of(target)?).ok()?;
            return Some(Value::Text(text.trim_end_matches('\0').into()));
        }
        let mut bytes = self.module.bytes_of(probe)?;
        bytes.resize(16, 0);
        let bits = i128::from_le_bytes(bytes.try_into().ok()?);
        let unused = 128u64.checked_sub(8 * ty.size).filter(|&unused| unused < 128)?;
        match (&ty.kind, ty.size) {
            (Kind::Int { signed: true }, _) => Some(Value::Int(bits << unused >> unused)),
            (Kind::Int { .. } | Kind::Bool, _) => Some(Value::Int(bits)),
            (Kind::Float, 4) => Some(Value::Float(f32::from_bits(bits as u32).into())),
            (Kind::Float, 8) => Some(Value::Float(f64::from_bits(bits as u64))),
            _ => None,
        }
    }

    fn ty(&mut self, node: &Node) -> Option<Type> {
        let mut name = MODULE_PATH.replace_all(&node.name(), "").into_owned();
        let kind = match node.word("tag") {
            "" => scalar(&name),
            "DW_TAG_pointer_type" => self.pointer(node, &name)?,
            "DW_TAG_array_type" => {
                let element = self.ty(&node.child("baseType")?)?;
                let count = node.elements().first()?.word("count").parse().ok()?;
                name = format!("[{}; {count}]", element.name);
                Kind::Array(Box::new(element), count)
            }
            "DW_TAG_enumeration_type" if name == "c_void" => Kind::Opaque,
            "DW_TAG_enumeration_type" => {
                let variant =
                    |variant: &Node| Some((variant.name(), variant.word("value").parse().ok()?));
                Kind::Enum(node.elements().iter().map(variant).collect::<Option<_>>()?)
            }
            "DW_TAG_structure_type" | "DW_TAG_union_type" => self.aggregate(node, &name)?,
            _ => Kind::RustOnly,
        };
        Some(Type { name, size: node.bytes("size"), kind })
    }

    fn pointer(&mut self, node: &Node, name: &str) -> Option<Kind> {
        let base = node.child("baseType")?;
        let pointee = if base.word("types").is_empty() {
            self.ty(&base)?
        } else {
            let kind = Kind::Function(Box::new(self.signature(&base, name)?));
            Type { name: name.into(), size: 0, kind }
        };
        Some(Kind::Pointer { pointee: Box::new(pointee), nullable: name.starts_with('*') })
    }

    /// Only the type's name tells the calling convention and whether it is variadic.
    fn signature(&mut self, node: &Node, name: &str) -> Option<Signature> {
        let unit = || Some(Type { name: "()".into(), size: 0, kind: Kind::Unit });
        let types = node.entries("types");
        let mut types = types.iter().map(|ty| ty.as_ref().map_or_else(unit, |ty| self.ty(ty)));
        let (qualifiers, rest) = name.split_once("fn(")?;
        let mut depth = 0;
        let closes_the_list = |character| {
            depth += i32::from(character == '(') - i32::from(character == ')');
            depth < 0
        };
        Some(Signature {
            result: types.next()??,
            parameters: types.collect::<Option<_>>()?,
            is_variadic: rest.split(closes_the_list).next()?.ends_with("..."),
            has_c_abi: qualifiers.contains("extern") && !qualifiers.contains("\"Rust\""),
        })
    }

    fn aggregate(&mut self, node: &Node, name: &str) -> Option<Kind> {
        let mut members = node.elements();
        if let Some(variants) = members.iter().find(|it| it.word("tag") == "DW_TAG_variant_part") {
            return self.enum_with_fields(node, &variants.elements());
        }
        members.retain(|member| member.bytes("size") > 0);
        let is_standard = ["core", "alloc", "std"].contains(&&*node.crate_name());
        match &members[..] {
            [] => Some(Kind::Opaque),
            [inner] if is_standard => {
                let mut kind = self.ty(&inner.child("baseType")?)?.kind;
                if let Kind::Pointer { nullable, .. } = &mut kind {
                    *nullable &= !name.starts_with("NonNull<");
                    *nullable |= name.starts_with("MaybeUninit<");
                }
                Some(kind)
            }
            // Tuples and wide pointers belong to no crate.
            _ if is_standard || node.child("scope").is_none() => Some(Kind::RustOnly),
            // `_address` is how bindgen writes a struct that it knows nothing about.
            [only] if only.name() == "_address" || only.child("baseType")?.name() == "c_void" => {
                Some(Kind::Opaque)
            }
            _ => self.record(node, name, &members),
        }
    }

    /// C knows only the empty one, and an `Option` that takes no more room than its content.
    fn enum_with_fields(&mut self, node: &Node, variants: &[Node]) -> Option<Kind> {
        if variants.is_empty() {
            return Some(Kind::Opaque);
        }
        let Some(some) = variants.iter().find(|variant| variant.name() == "Some") else {
            return Some(Kind::RustOnly);
        };
        let content = self.ty(&some.child("baseType")?.elements().first()?.child("baseType")?)?;
        Some(match content.kind {
            _ if content.size != node.bytes("size") => Kind::RustOnly,
            Kind::Pointer { pointee, .. } => Kind::Pointer { pointee, nullable: true },
            kind => kind,
        })
    }

    fn record(&mut self, node: &Node, name: &str, members: &[Node]) -> Option<Kind> {
        if !self.records.contains_key(&node.id) {
            // A field may point back to its record.
            self.records.insert(node.id, Record::default());
            let mut field = |member: &Node| {
                let name = member.name();
                let position = name.strip_prefix("__").filter(|rest| rest.parse::<u32>().is_ok());
                let (name, offset) = (position.unwrap_or(&name).into(), member.bytes("offset"));
                Some(Field { name, offset, ty: self.ty(&member.child("baseType")?)? })
            };
            let record = Record {
                name: name.into(),
                size: node.bytes("size"),
                align: node.bytes("align"),
                fields: members.iter().map(&mut field).collect::<Option<_>>()?,
            };
            self.records.insert(node.id, record);
        }
        Some(Kind::Record(node.id))
    }
}

fn scalar(name: &str) -> Kind {
    match name {
        "()" | "!" => Kind::Unit,
        "bool" => Kind::Bool,
        _ if name.starts_with(['i', 'u']) => Kind::Int { signed: name.starts_with('i') },
        _ if name.starts_with('f') => Kind::Float,
        _ => Kind::RustOnly,
    }
}
