//! The C type that stands for a C++ one, where the two are passed alike. Any object is a `void *`.

use std::collections::BTreeMap;

use clang::TypeKind;

use super::entities::is_reference;
use super::scope::{Scope, key};
use crate::api::libclang::location;
use crate::api::types::{aliases_of, pointer_to};
use crate::api::{Enum, Kind, Parameter, Signature, Type};

pub type Enums = BTreeMap<String, Enum>;

fn plain(kind: Kind, spelling: &str, size: Option<u64>, is_const: bool) -> Type {
    let spelling = format!("{}{spelling}", if is_const { "const " } else { "" });
    Type { kind, aliases: Vec::new(), is_const, spelling, size }
}

pub fn nothing() -> Type {
    plain(Kind::Void, "void", None, false)
}

pub fn flag() -> Type {
    plain(Kind::Bool, "bool", Some(1), false)
}

pub fn size() -> Type {
    let number = plain(Kind::Int { signed: false }, "unsigned long", Some(8), false);
    Type { aliases: vec!["size_t".into()], ..number }
}

pub fn character() -> Type {
    plain(Kind::Char, "char", Some(1), false)
}

pub fn object(class: &str, is_const: bool) -> Type {
    pointer_to(plain(Kind::Record(class.into()), "void", None, is_const), Vec::new())
}

pub fn elements(element: &Type, is_const: bool) -> Type {
    let spelling = element.spelling.trim_start_matches("const ");
    pointer_to(plain(element.kind.clone(), spelling, element.size, is_const), Vec::new())
}

fn integer(size: u64, signed: bool) -> String {
    let name = ["char", "short", "int", "long"][(size.ilog2() as usize).min(3)];
    format!(
        "{}{name}",
        if !signed {
            "unsigned "
        } else if size == 1 {
            "signed "
        } else {
            ""
        }
    )
}

impl Scope<'_, '_> {
    /// Adds the enums that it mentions to `enums`.
    pub fn c_type(&self, written: clang::Type, enums: &mut Enums) -> Option<Type> {
        use TypeKind::*;
        let ty = written.get_canonical_type();
        let size = ty.get_sizeof().ok().map(|it| it as u64);
        let of = |kind, spelling: &str| plain(kind, spelling, size, ty.is_const_qualified());
        let converted = match ty.get_kind() {
            Void => Type { size: None, ..of(Kind::Void, "void") },
            Bool => of(Kind::Bool, "bool"),
            CharS | CharU => of(Kind::Char, "char"),
            Float => of(Kind::Float, "float"),
            Double => of(Kind::Float, "double"),
            _ if ty.is_integer() && size? <= 8 => {
                let signed = ty.is_signed_integer();
                of(Kind::Int { signed }, &integer(size?, signed))
            }
            Enum if super::entities::is_byte(ty) => {
                of(Kind::Int { signed: false }, "unsigned char")
            }
            Enum => {
                let found = self.enumeration(ty)?;
                let converted = of(Kind::Enum(self.name(ty)), &integer(size?, found.is_signed));
                enums.insert(self.name(ty), found);
                converted
            }
            Pointer | LValueReference => self.pointer(ty.get_pointee_type()?, enums)?,
            _ => return None,
        };
        Some(Type { aliases: aliases_of(written), ..converted })
    }

    pub fn pointer(&self, pointee: clang::Type, enums: &mut Enums) -> Option<Type> {
        let is_const = pointee.is_const_qualified();
        let inner = match pointee.get_kind() {
            TypeKind::Record if self.class(pointee).is_some() => {
                return Some(object(&self.name(pointee), is_const));
            }
            TypeKind::Record => {
                let name = key(pointee);
                let record = self.in_c.records.get(&name);
                let spelling =
                    record.map(|it| &*it.spelling).or((name == "_IO_FILE").then_some("void"))?;
                plain(Kind::Record(name.clone()), spelling, record.and_then(|it| it.size), is_const)
            }
            TypeKind::FunctionPrototype => self.callback(pointee, enums)?,
            _ => self.c_type(pointee, enums)?,
        };
        Some(pointer_to(inner, Vec::new()))
    }

    fn callback(&self, function: clang::Type, enums: &mut Enums) -> Option<Type> {
        let mut parameter = |ty| {
            Some(Parameter {
                name: String::new(),
                ty: self.c_type(ty, enums)?,
                declared_elements: None,
            })
        };
        let parameters: Vec<_> = function
            .get_argument_types()?
            .into_iter()
            .map(&mut parameter)
            .collect::<Option<_>>()?;
        let result = parameter(function.get_result_type().filter(|it| !is_reference(*it))?)?.ty;
        let types = Vec::from_iter(parameters.iter().map(|it| it.ty.spelling.as_str())).join(", ");
        let spelling =
            format!("{} ({})", result.spelling, if types.is_empty() { "void" } else { &types });
        let signature = Signature { parameters, result, is_variadic: false };
        (!function.is_variadic())
            .then(|| plain(Kind::Function(signature.into()), &spelling, None, false))
    }

    /// Its variants have their full names, which no constant of the bindings has.
    fn enumeration(&self, ty: clang::Type) -> Option<Enum> {
        let declaration = ty.get_declaration()?;
        let definition = declaration.get_definition().unwrap_or(declaration);
        let is_signed =
            definition.get_enum_underlying_type()?.get_canonical_type().is_signed_integer();
        let name = self.name(ty);
        let scope =
            if definition.is_scoped() { &name } else { crate::vocabulary::cxx::scope(&name) };
        let variants = definition.get_children().into_iter().filter_map(|variant| {
            let (signed, unsigned) = variant.get_enum_constant_value()?;
            Some((
                format!("{scope}::{}", variant.get_name()?),
                if is_signed { signed } else { unsigned as i64 },
            ))
        });
        let mut variants = Vec::from_iter(variants);
        // An enum inside a template has none until it is used.
        variants.extend(variants.is_empty().then(|| (format!("{name}()"), 0)));
        Some(Enum { is_signed, variants, location: location(&definition) })
    }
}
