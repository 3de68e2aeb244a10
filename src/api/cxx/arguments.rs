//! Makes the arguments of a C++ call from parameters that C can pass.

use std::collections::BTreeMap;

use clang::{EntityKind, Type, TypeKind};
use itertools::Itertools;

use super::entities::{self, is_byte, is_reference, standard};
use super::model::{Local, Passed, Passing};
use super::scope::Scope;
use super::types::{self, Enums};
use crate::api::{self, Parameter};
use crate::vocabulary::{Name, hint};

/// The C parameters of one call, as they come about. Its methods give C++ in the form of [`super::Call`].
#[derive(Clone)]
pub struct Arguments<'a, 'tu> {
    pub scope: &'a Scope<'a, 'tu>,
    pub parameters: Vec<Parameter>,
    pub passed: Vec<Passed>,
    pub locals: Vec<Local>,
    pub enums: Enums,
    /// The `shared_ptr`s that it mentions, each with the class that it points to.
    pub shared: BTreeMap<String, Type<'tu>>,
}

/// A value of a class that is built for the call.
struct Built {
    ty: String,
    initializer: String,
}

impl<'a, 'tu> Arguments<'a, 'tu> {
    pub fn new(scope: &'a Scope<'a, 'tu>) -> Self {
        let (parameters, passed, locals, enums, shared) = Default::default();
        Self { scope, parameters, passed, locals, enums, shared }
    }

    pub fn add(&mut self, name: &str, ty: api::Type, spelling: String, how: Passing) -> String {
        let name = self.fresh(name);
        self.parameters.push(Parameter { name, ty, declared_elements: None });
        self.passed.push(Passed { spelling, how, default: None });
        format!("${}", self.passed.len() - 1)
    }

    fn fresh(&self, wish: &str) -> String {
        let taken =
            self.parameters.iter().map(|it| &it.name).chain(self.locals.iter().map(|it| &it.name));
        crate::code::free_name(wish, "", |name| !taken.clone().contains(name))
    }

    pub fn object(&mut self, name: &str, class: &str, is_const: bool, how: Passing) -> String {
        let spelling = format!("{}{class} *", if is_const { "const " } else { "" });
        self.add(name, types::object(class, is_const), spelling, how)
    }

    /// Gives the start and the count.
    pub fn elements(
        &mut self,
        name: &str,
        element: &api::Type,
        spelling: &str,
        is_const: bool,
    ) -> (String, String) {
        let spelling = spelling.trim_start_matches("const ");
        let spelling = format!("{}{spelling} *", if is_const { "const " } else { "" });
        let start = self.add(name, types::elements(element, is_const), spelling, Passing::Elements);
        (start, self.add(&format!("{name}_size"), types::size(), "size_t".into(), Passing::Count))
    }

    fn numbers(&mut self, name: &str, element: Type, is_const: bool) -> Option<(String, String)> {
        let in_c = self.scope.c_type(element, &mut self.enums).filter(|it| !it.is_pointer())?;
        // Not every byte is a valid `bool` or enum.
        let takes_any = !matches!(in_c.kind, api::Kind::Bool | api::Kind::Enum(_));
        takes_any.then(|| self.elements(name, &in_c, &self.scope.spell(element), is_const))
    }

    /// Gives the start of that many numbers.
    fn exactly(&mut self, name: &str, element: Type, is_const: bool, count: u64) -> Option<String> {
        let (start, _) = self.numbers(name, element, is_const)?;
        let _ = (self.parameters.pop(), self.passed.pop());
        (self.parameters.last_mut()?.declared_elements, self.passed.last_mut()?.how) =
            (Some(count), Passing::Reference);
        Some(start)
    }

    /// The initializer of a `std::string` from the input.
    pub fn text(&mut self, name: &str) -> String {
        let (start, count) = self.elements(name, &types::character(), "char", true);
        format!("({start}, {count})")
    }

    pub fn local(&mut self, name: &str, ty: &str, initializer: String) -> String {
        let name = self.fresh(&format!("{name}_value"));
        self.locals.push(Local { name, ty: ty.into(), initializer });
        format!("@{}", self.locals.len() - 1)
    }

    /// The class that stands for objects of this type, if the harness keeps those.
    pub fn class_of(&mut self, ty: Type<'tu>) -> Option<String> {
        if let Some((name, arguments)) = standard(ty) {
            let pointee = arguments
                .first()
                .filter(|it| name == "shared_ptr" && self.scope.class(**it).is_some())?;
            self.shared.insert(self.scope.name(ty), *pointee);
        } else if self.scope.class(ty).is_none() || entities::view(ty).is_some() {
            return None;
        }
        Some(self.scope.name(ty))
    }

    /// An argument for a parameter of this type, if one can be made.
    pub fn of(&mut self, name: &str, written: Type<'tu>) -> Option<String> {
        use TypeKind::*;
        let ty = written.get_canonical_type();
        let (form, inner) =
            (ty.get_kind(), ty.get_pointee_type().or(ty.get_element_type()).unwrap_or(ty));
        let is_const = inner.is_const_qualified()
            || ty.is_const_qualified() && ty.get_element_type().is_some();
        if inner.get_kind() == Nullptr {
            return Some("nullptr".into());
        } else if inner.get_kind() != Record
            || self.scope.is_c_record(inner)
            || super::scope::key(inner) == "_IO_FILE"
        {
            return self.native(name, written, inner, is_const);
        } else if let Some(class) = self.class_of(inner) {
            return Some(match form {
                Pointer => self.object(name, &class, is_const, Passing::Plain),
                LValueReference => {
                    format!("*{}", self.object(name, &class, is_const, Passing::Reference))
                }
                RValueReference => {
                    format!("std::move(*{})", self.object(name, &class, false, Passing::Moved))
                }
                Record => format!("*{}", self.object(name, &class, true, Passing::Copied)),
                _ => return None,
            });
        } else if let Some(owned) = self.unique(inner) {
            let object = self.object(name, &self.scope.name(owned), false, Passing::Given);
            return Some(format!("{}({object})", self.scope.name(inner)));
        }
        let is_output =
            !is_const && matches!(form, Pointer | LValueReference) && self.is_output(name, inner);
        let built = if is_output { self.empty(inner) } else { self.built(name, inner) };
        // A pointer may be to an array of them.
        let foreign = || self.foreign(inner).filter(|_| form != Pointer);
        let Built { ty, initializer } = built.or_else(|| self.empty(inner)).or_else(foreign)?;
        match form {
            Record | RValueReference => Some(ty + &initializer),
            LValueReference => Some(self.local(name, &ty, initializer)),
            Pointer => Some(format!("&{}", self.local(name, &ty, initializer))),
            _ => None,
        }
    }

    /// The class that a plain `unique_ptr` owns.
    pub fn unique(&self, ty: Type<'tu>) -> Option<Type<'tu>> {
        let (name, arguments) = standard(ty)?;
        let [owned, deleter] = arguments[..] else { return None };
        let is_plain = name == "unique_ptr" && standard(deleter)?.0 == "default_delete";
        (is_plain && self.scope.class(owned).is_some()).then_some(owned)
    }

    /// A number, or a pointer that C has a type for.
    fn native(
        &mut self,
        name: &str,
        written: Type<'tu>,
        inner: Type<'tu>,
        is_const: bool,
    ) -> Option<String> {
        let (scope, ty) = (self.scope, written.get_canonical_type());
        let is_array = matches!(ty.get_kind(), TypeKind::ConstantArray | TypeKind::IncompleteArray);
        if ty.get_kind() == TypeKind::Pointer
            || is_array
            || ty.get_kind() == TypeKind::FunctionPrototype
        {
            let mut in_c = scope.pointer(inner, &mut self.enums)?;
            in_c.aliases = api::types::aliases_of(written);
            let mut spelling = crate::code::specifier(&scope.spell(inner)) + "*";
            if is_const && !inner.is_const_qualified() && inner.get_pointee_type().is_none() {
                (in_c, spelling) =
                    (types::elements(in_c.pointee()?, true), format!("const {spelling}"));
            }
            let pointer = self.add(name, in_c, spelling, Passing::Plain);
            self.parameters.last_mut()?.declared_elements = ty.get_size().map(|it| it as u64);
            return Some(pointer);
        }
        if inner.get_kind() == TypeKind::Record
            || ty.get_kind() == TypeKind::LValueReference && !is_const
        {
            let in_c = scope.pointer(inner, &mut self.enums)?;
            let spelling = crate::code::specifier(&scope.spell(inner)) + "*";
            return Some(format!("*{}", self.add(name, in_c, spelling, Passing::Reference)));
        }
        let value = if is_reference(ty) { inner } else { written };
        let in_c = scope.c_type(value, &mut self.enums)?;
        let spelling = scope.spell(value);
        let spelling =
            if in_c.is_pointer() { &spelling } else { spelling.trim_start_matches("const ") };
        let number = self.add(name, in_c, spelling.into(), Passing::Plain);
        Some(if ty.get_kind() == TypeKind::RValueReference {
            format!("{spelling}({number})")
        } else {
            number
        })
    }

    /// Whether what the callee may change is there only to be filled. A string or a view may be its input too.
    fn is_output(&self, name: &str, ty: Type) -> bool {
        let kind = standard(ty).map(|it| it.0).unwrap_or_default();
        let has_input = self.passed.iter().any(|it| it.how == Passing::Elements)
            || self
                .parameters
                .iter()
                .any(|it| it.ty.pointee().is_some_and(|it| it.is_const && it.size == Some(1)));
        let name = Name::new(name);
        match kind.as_str() {
            stream if stream.contains("stream") => false,
            "" | "basic_string" | "basic_string_view" => name.says(hint::RESULT) || has_input,
            _ => name.direction() != Some(crate::vocabulary::Direction::In),
        }
    }

    fn empty(&self, ty: Type) -> Option<Built> {
        const CAN_BE_EMPTY: &str = "basic_string basic_string_view vector deque list array set multiset map \
            multimap unordered_set unordered_map pair tuple optional error_code allocator less locale duration complex";
        let can_be = match standard(ty) {
            Some((name, _)) => crate::build_support::arguments::is_among(&name, CAN_BE_EMPTY),
            None => entities::view(ty).is_some(),
        };
        can_be.then(|| Built { ty: self.scope.name(ty), initializer: "{}".into() })
    }

    /// Another library's class that is only numbers and containers, for which a new one is as valid as any.
    fn foreign(&self, ty: Type) -> Option<Built> {
        let is_foreign = standard(ty).is_none() && !self.scope.is_own(ty);
        (is_foreign && self.is_plain_value(ty))
            .then(|| Built { ty: self.scope.name(ty), initializer: "{}".into() })
    }

    fn is_plain_value(&self, ty: Type) -> bool {
        let ty = ty.get_canonical_type();
        match ty.get_kind() {
            TypeKind::ConstantArray => {
                ty.get_element_type().is_some_and(|it| self.is_plain_value(it))
            }
            TypeKind::Record if standard(ty).is_some() => self.empty(ty).is_some(),
            TypeKind::Record => {
                let class = ty.get_declaration().map(entities::pattern);
                let members = class.map(entities::members).unwrap_or_default();
                let bases = members.iter().filter(|it| it.get_kind() == EntityKind::BaseSpecifier);
                let fields = ty.get_fields().unwrap_or_default();
                class.is_some_and(|it| it.is_definition() && !it.is_abstract_record())
                    && bases
                        .chain(&fields)
                        .flat_map(|it| it.get_type())
                        .all(|it| self.is_plain_value(it))
            }
            _ => ty.get_pointee_type().is_none(),
        }
    }

    /// Leaves no parameter behind if it fails.
    fn built(&mut self, name: &str, ty: Type<'tu>) -> Option<Built> {
        let mut attempt = self.clone();
        let built = match standard(ty) {
            Some((kind, arguments)) => attempt.standard(name, ty, &kind, &arguments)?,
            None => {
                let view = entities::view(ty)?;
                let (start, count) =
                    attempt.numbers(name, view.element, view.element.is_const_qualified())?;
                let (open, close) = if view.is_aggregate { ('{', '}') } else { ('(', ')') };
                Built {
                    ty: self.scope.name(ty),
                    initializer: format!("{open}{start}, {count}{close}"),
                }
            }
        };
        *self = attempt;
        Some(built)
    }

    fn standard(
        &mut self,
        name: &str,
        ty: Type<'tu>,
        kind: &str,
        arguments: &[Type<'tu>],
    ) -> Option<Built> {
        let (own, first) = (self.scope.name(ty), arguments.first().copied());
        let is_file = own == "std::string" && Name::new(name).says(hint::FILE_NAME);
        let stream = |ty: &str, initializer| Some(Built { ty: format!("std::{ty}"), initializer });
        let extent = crate::pattern::pattern!(r", (\d+)\w*>$").captures(&own);
        let extent = extent.and_then(|it| it[1].parse().ok()).filter(|it| *it != u64::MAX);
        let initializer = match kind {
            _ if kind == "path" || is_file => {
                let text = types::elements(&types::character(), true);
                format!("({})", self.add(name, text, "const char *".into(), Passing::FileName))
            }
            "span" if extent.is_some() => {
                let start = self.exactly(name, first?, first?.is_const_qualified(), extent?)?;
                format!("({start}, {})", extent?)
            }
            "basic_string" | "basic_string_view" | "span" => {
                let is_const = kind != "span" || first?.is_const_qualified();
                let (start, count) = self.numbers(name, first?, is_const)?;
                format!("({start}, {count})")
            }
            "basic_istream" | "basic_istringstream" => {
                return stream("istringstream", format!("(std::string{})", self.text(name)));
            }
            "basic_iostream" | "basic_stringstream" => {
                return stream("stringstream", format!("(std::string{})", self.text(name)));
            }
            "basic_streambuf" | "basic_stringbuf" => {
                return stream("stringbuf", format!("(std::string{})", self.text(name)));
            }
            "basic_ostream" | "basic_ostringstream" => return stream("ostringstream", "{}".into()),
            "array" => {
                let start = self.exactly(name, first?, true, extent?)?;
                format!("(*reinterpret_cast<const {own} *>({start}))")
            }
            "vector" | "deque" | "list" | "set" | "unordered_set" => {
                match self.numbers(name, first?, true) {
                    Some((start, count)) => format!("({start}, {start} + {count})"),
                    None => format!("({{{}}})", self.some(name, first?)?),
                }
            }
            "map" | "unordered_map" | "multimap" => {
                format!("({{{{{}}}}})", self.each(name, arguments.get(..2)?)?)
            }
            "pair" | "tuple" => format!("({})", self.each(name, arguments)?),
            "complex" => format!("({})", self.each(name, &[first?, first?])?),
            "optional" => {
                let is_there =
                    self.add(&format!("has_{name}"), types::flag(), "bool".into(), Passing::Plain);
                format!("({is_there} ? {own}({}) : std::nullopt)", self.part(name, first?)?)
            }
            "function" => format!("({})", super::stand_ins::lambda(self.scope, first?)?),
            _ => return None,
        };
        Some(Built { ty: own, initializer })
    }

    /// An element of a container, which is never null.
    fn part(&mut self, name: &str, ty: Type<'tu>) -> Option<String> {
        let known = self.passed.len();
        let part = self.of(name, ty)?;
        let is_pointer = ty.get_kind() == TypeKind::Pointer;
        self.passed[known..]
            .iter_mut()
            .filter(|_| is_pointer)
            .for_each(|it| it.how = Passing::Reference);
        (!is_pointer || !is_byte(entities::target(ty)) || entities::target(ty).is_const_qualified())
            .then_some(part)
    }

    fn each(&mut self, name: &str, types: &[Type<'tu>]) -> Option<String> {
        let parts: Option<Vec<String>> = types.iter().map(|it| self.part(name, *it)).collect();
        Some(parts?.join(", "))
    }

    /// Two elements, or one if each needs an object.
    fn some(&mut self, name: &str, ty: Type<'tu>) -> Option<String> {
        let first = self.part(name, ty)?;
        let is_object = self.parameters.last()?.ty.pointee_record().is_some();
        Some(if is_object { first } else { format!("{first}, {}", self.part(name, ty)?) })
    }

    /// The two arguments for a pointer to several classes and their count, if the type is such a pointer.
    pub fn array(&mut self, name: &str, written: Type<'tu>, count: &str) -> Option<String> {
        let ty = written.get_canonical_type();
        let element =
            ty.get_pointee_type().or(ty.get_element_type()).filter(|_| !is_reference(ty))?;
        if element.get_pointee_type().is_some_and(|it| self.scope.class(it).is_some()) {
            return Some("nullptr, 0".into());
        } else if element.get_kind() != TypeKind::Record || self.scope.is_c_record(element) {
            return None;
        } else if self.class_of(element).is_some() {
            return Some(format!("{}, 1", self.part(name, written)?));
        }
        let element = self.empty(element)?.ty;
        // A length beside a string is that string's.
        if element == "std::string" && !Name::new(count).says(hint::COUNT) {
            return None;
        }
        let count = self.add(count, types::size(), "size_t".into(), Passing::Few);
        let array = self.local(name, &format!("std::vector<{element}>"), format!("({count})"));
        Some(format!("{array}.data(), {array}.size()"))
    }
}
