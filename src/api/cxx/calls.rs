//! One declared function as a function of C.

use clang::{Availability, Entity, EntityKind, EvaluationResult, RefQualifier, Type, TypeKind};
use heck::ToSnakeCase;
use itertools::Itertools;

use super::arguments::Arguments;
use super::entities::{self, function_kind, has_default, is_count, standard, target};
use super::model::{Call, Gives, Passing};
use super::types;
use crate::api::libclang::location;
use crate::api::{self, Function, Signature};
use crate::code::specifier;
use crate::pattern::pattern;
use crate::vocabulary::{Name, cxx};

pub const SYMBOL_PREFIX: &str = "intelligen_cxx_";

/// A function where it is declared.
#[derive(Clone)]
pub struct Declared<'tu> {
    pub entity: Entity<'tu>,
    /// With its scopes, and the arguments of its template if somebody names them.
    pub name: String,
    /// The class whose member it is.
    pub class: Option<Type<'tu>>,
}

/// What a call gives: its C type, and that type in C++.
pub struct Outcome {
    pub gives: Gives,
    pub ty: api::Type,
    pub spelling: String,
}

impl Outcome {
    pub fn nothing() -> Self {
        Self { gives: Gives::Nothing, ty: types::nothing(), spelling: "void".into() }
    }

    pub fn object(gives: Gives, class: &str, is_const: bool) -> Self {
        let spelling = format!("{}{class} *", if is_const { "const " } else { "" });
        Self { gives, ty: types::object(class, is_const), spelling }
    }
}

/// What a variable for an object of this class is called.
pub fn variable_for(class: &str) -> String {
    let name = cxx::own_name(class).to_snake_case();
    let is_taken = name == class
        || syn::parse_str::<syn::Ident>(&name).is_err()
        || crate::code::KEYWORDS.split_whitespace().any(|it| it == name);
    if is_taken { format!("the_{name}") } else { name }
}

impl Declared<'_> {
    fn parameter_list(&self, has_names: bool) -> String {
        let declare = |parameter: Entity| {
            let ty = parameter.get_type().map(|it| it.get_display_name()).unwrap_or_default();
            match parameter.get_name().filter(|_| has_names && !ty.contains(['(', '['])) {
                Some(name) if ty.ends_with(['*', '&']) => ty + &name,
                Some(name) => format!("{ty} {name}"),
                None => ty,
            }
        };
        let qualifier = match self.entity.get_type().and_then(|it| it.get_ref_qualifier()) {
            Some(RefQualifier::RValue) => " &&",
            _ => "",
        };
        let constness = if self.entity.is_const_method() { " const" } else { "" };
        format!(
            "({}){constness}{qualifier}",
            entities::parameters(self.entity).into_iter().map(declare).join(", ")
        )
    }

    /// The name that tells it from its overloads.
    pub fn full_name(&self) -> String {
        self.name.clone() + &self.parameter_list(false)
    }

    fn declaration(&self) -> String {
        let result = self.entity.get_result_type().filter(|_| !self.is_constructor());
        let result = result.map(|it| it.get_display_name()).unwrap_or_default();
        let gap = if result.is_empty() || result.ends_with(['*', '&']) { "" } else { " " };
        format!("{result}{gap}{}{}", self.name, self.parameter_list(true))
    }

    pub fn is_constructor(&self) -> bool {
        function_kind(self.entity) == Some(EntityKind::Constructor)
    }
}

fn is_dependent(ty: Type) -> bool {
    ty.get_canonical_type().get_display_name().contains("type-parameter-")
}

impl<'tu> Arguments<'_, 'tu> {
    /// An error is the reason why it cannot be called.
    pub fn call(&mut self, declared: &Declared<'tu>, name: &str) -> Result<Function, String> {
        let entity = declared.entity;
        if entity.get_type().is_some_and(|it| it.is_variadic()) {
            return Err("it is variadic, and nothing says what its further arguments are".into());
        }
        let is_method =
            function_kind(entity) == Some(EntityKind::Method) && !entity.is_static_method();
        let receiver =
            declared.class.filter(|_| is_method).map(|it| self.receiver(it, entity)).transpose()?;
        let arguments = self.arguments(entity)?;
        let (mut expression, outcome) = match declared.class.filter(|_| declared.is_constructor()) {
            Some(class) => {
                let class = self.scope.name(class);
                (
                    format!("({})", arguments.join(", ")),
                    Outcome::object(Gives::Constructed(class.clone()), &class, false),
                )
            }
            None => (invocation(declared, receiver, &arguments)?, Outcome::nothing()),
        };
        let result =
            entity.get_result_type().filter(|it| !declared.is_constructor() && !is_dependent(*it));
        let outcome = result.and_then(|it| self.outcome(it, &mut expression)).unwrap_or(outcome);
        let mut function = self.function(name, expression, outcome);
        let is_outside = entity.get_definition().is_none()
            && entity.get_template().is_none()
            && entity.get_kind() != EntityKind::FunctionTemplate
            && !entity.is_virtual_method()
            && !entity.is_defaulted();
        if let Some(call) = &mut function.cxx {
            call.declaration = declared.declaration();
            call.needs = entity.get_mangled_name().filter(|_| is_outside);
        }
        function.is_deprecated = entity.get_availability() == Availability::Deprecated;
        function.location = location(&entity);
        Ok(function)
    }

    /// The function that evaluates `expression` with the parameters so far.
    pub fn function(&mut self, name: &str, expression: String, outcome: Outcome) -> Function {
        let (passed, locals) = (std::mem::take(&mut self.passed), std::mem::take(&mut self.locals));
        let Outcome { gives, ty: result, spelling } = outcome;
        let call = Call {
            declaration: name.into(),
            passed,
            locals,
            expression,
            gives,
            result: spelling,
            needs: None,
        };
        Function {
            name: name.into(),
            symbol: format!("{SYMBOL_PREFIX}{}", cxx::identifier(name)),
            signature: Signature {
                parameters: std::mem::take(&mut self.parameters),
                result,
                is_variadic: false,
            },
            is_inline: false,
            definition: String::new(),
            is_deprecated: false,
            comment: String::new(),
            location: Default::default(),
            cxx: Some(call.into()),
        }
    }

    /// The object that a method is called on.
    fn receiver(&mut self, class: Type<'tu>, method: Entity<'tu>) -> Result<String, String> {
        let (name, is_const) = (self.scope.name(class), method.is_const_method());
        let variable = variable_for(&name);
        if entities::view(class).is_some() {
            let takes_number = entities::parameters(method)
                .iter()
                .flat_map(Entity::get_type)
                .any(|it| is_count(it.get_canonical_type()));
            let view = self.of(&variable, class).filter(|_| is_const && !takes_number);
            return view.ok_or("it is a view's, which leaves the bounds to its caller".into());
        }
        Ok(match method.get_type().and_then(|it| it.get_ref_qualifier()) {
            Some(RefQualifier::RValue) => {
                format!("std::move(*{})", self.object(&variable, &name, false, Passing::Moved))
            }
            _ => format!("*{}", self.object(&variable, &name, is_const, Passing::Reference)),
        })
    }

    fn arguments(&mut self, function: Entity<'tu>) -> Result<Vec<String>, String> {
        let declared = entities::parameters(function);
        let parameter = |at: usize| {
            let entity = declared.get(at)?;
            Some((
                entity.get_name().unwrap_or_else(|| format!("argument{}", at + 1)),
                entity.get_type()?,
            ))
        };
        let (mut arguments, mut at) = (Vec::new(), 0);
        while let Some((name, ty)) =
            parameter(at).filter(|it| !it.1.get_display_name().ends_with("..."))
        {
            let (mut attempt, next) = (self.clone(), parameter(at + 1));
            let two =
                next.and_then(|(other, other_ty)| attempt.pair((&name, ty), (&other, other_ty)));
            let made = two.clone().or_else(|| match is_dependent(ty) {
                true => attempt.generic(&name, ty),
                false => attempt.of(&name, ty),
            });
            match made {
                Some(argument) => arguments.push(argument),
                None if has_default(declared[at]) => break,
                None => {
                    let ty = ty.get_display_name();
                    return Err(format!(
                        "`{name}` has the type `{ty}`, which cannot be made from input"
                    ));
                }
            }
            if let [only] = &mut attempt.passed[self.passed.len()..] {
                only.default = default_of(declared[at]);
            }
            (*self, at) = (attempt, at + 1 + usize::from(two.is_some()));
        }
        Ok(arguments)
    }

    /// The arguments for two parameters that go together: a range of iterators, or an array and its size.
    fn pair(
        &mut self,
        (name, ty): (&str, Type<'tu>),
        (other, other_ty): (&str, Type<'tu>),
    ) -> Option<String> {
        let [ty, other_ty] = [ty, other_ty].map(|it| it.get_canonical_type());
        if is_dependent(ty) {
            let is_range = ty == other_ty
                && pattern!(r"^type-parameter-[\d-]+$").is_match(&ty.get_display_name());
            let (start, count) =
                is_range.then(|| self.elements(name, &types::character(), "char", true))?;
            return Some(format!("{start}, {start} + {count}"));
        }
        let (array, count) = (Name::new(name), Name::new(other));
        let counts_it = count.measures(&array)
            || count.words().count() == 1
                && count.is_length()
                && !count.says(crate::vocabulary::hint::SIZE);
        (is_count(other_ty) && counts_it).then(|| self.array(name, ty, other)).flatten()
    }

    /// What takes any type gets a string. The compiler then says whether that will do.
    fn generic(&mut self, name: &str, ty: Type) -> Option<String> {
        let shown = ty.get_canonical_type().get_display_name();
        let takes_any = pattern!(r"^(const type-parameter-[\d-]+ &|type-parameter-[\d-]+ &&)$")
            .is_match(&shown);
        let text = takes_any.then(|| self.text(name))?;
        Some(self.local(name, "std::string", text))
    }

    /// `None` for a result that is dropped.
    fn outcome(&mut self, written: Type<'tu>, expression: &mut String) -> Option<Outcome> {
        let (scope, ty) = (self.scope, written.get_canonical_type());
        let (inner, is_value) = (target(ty), ty.get_kind() == TypeKind::Record);
        let kind = standard(inner).map(|(name, arguments)| (name, arguments.first().copied()));
        let wrapped = |object: Type<'tu>, gives, method: &str, expression: &mut String| {
            *expression = format!("{expression}.{method}()");
            Outcome::object(gives, &scope.name(object), object.is_const_qualified())
        };
        if let Some(class) = self.class_of(inner) {
            let gives = match ty.get_kind() {
                _ if kind.is_some() => {
                    Some(Gives::Shared).filter(|_| ty.get_kind() != TypeKind::Pointer)?
                }
                TypeKind::Pointer => Gives::Value,
                TypeKind::LValueReference => Gives::Reference,
                _ => Gives::Object,
            };
            let is_const = !gives.is_new() && inner.is_const_qualified();
            return Some(Outcome::object(gives, &class, is_const));
        } else if let Some(owned) = self.unique(ty) {
            return Some(wrapped(owned, Gives::Released, "release", expression));
        }
        match kind.as_ref().map(|(name, first)| (name.as_str(), *first)) {
            Some(("optional", Some(held))) if is_value && scope.class(held).is_some() => {
                self.class_of(held).map(|_| wrapped(held, Gives::Object, "value", expression))
            }
            Some(("basic_string" | "vector", Some(element)))
                if is_value && entities::is_byte(element) =>
            {
                Some(Outcome { gives: Gives::Output, ..Outcome::nothing() })
            }
            _ => {
                let is_plain = !entities::is_reference(ty)
                    && ty.get_kind() != TypeKind::Void
                    && entities::view(inner).is_none();
                let in_c = scope
                    .c_type(written, &mut self.enums)
                    .filter(|it| is_plain && it.callback().is_none())?;
                let spelling = specifier(&scope.spell(ty)).trim_end().to_owned();
                Some(Outcome { gives: Gives::Value, ty: in_c, spelling })
            }
        }
    }
}

/// The call as a person would write it.
fn invocation(
    declared: &Declared,
    receiver: Option<String>,
    arguments: &[String],
) -> Result<String, String> {
    let own = &declared.name[cxx::scope(&declared.name).len()..].trim_start_matches(':');
    let list = arguments.join(", ");
    let whole =
        |object: &str| if object.starts_with('*') { format!("({object})") } else { object.into() };
    let operands = Vec::from_iter(receiver.iter().chain(arguments));
    let operator = own
        .strip_prefix("operator")
        .filter(|it| !it.starts_with(|it: char| it == '_' || it.is_alphanumeric()));
    Ok(match (operator, &receiver, &operands[..]) {
        (Some("()"), Some(object), _) => format!("{}({list})", whole(object)),
        (Some("[]"), Some(object), _) => format!("{}[{list}]", whole(object)),
        (Some(symbol), _, [left, right])
            if pattern!(r"^(<=>|[-+*/%^&|<>=!]?=|<<=?|>>=?|[-+*/%^&|<>])$").is_match(symbol) =>
        {
            format!("({left} {symbol} {right})")
        }
        (Some(_), ..) => {
            return Err("it is an operator that leaves to its caller when it may be used".into());
        }
        (None, Some(object), _) => match object.strip_prefix('*') {
            Some(pointer) => format!("{pointer}->{own}({list})"),
            None => format!("{object}.{own}({list})"),
        },
        // A friend that is defined in its class is found only by its arguments.
        _ if declared.class.is_some()
            && function_kind(declared.entity) == Some(EntityKind::FunctionDecl) =>
        {
            format!("{own}({list})")
        }
        _ => format!("{}({list})", declared.name),
    })
}

fn default_of(parameter: Entity) -> Option<i64> {
    let value =
        parameter.get_children().pop().filter(|it| it.is_expression() && has_default(parameter))?;
    match value.evaluate() {
        Some(EvaluationResult::SignedInteger(value)) => Some(value),
        Some(EvaluationResult::UnsignedInteger(bits)) => Some(bits as i64),
        _ => {
            let mut inner = std::iter::successors(Some(value), |it| it.get_children().pop());
            let is_zero = |it: Entity| it.evaluate() == Some(EvaluationResult::SignedInteger(0));
            let is_null = |it: Entity| {
                matches!(it.get_kind(), EntityKind::NullPtrLiteralExpr | EntityKind::GNUNullExpr)
            };
            inner.any(|it| is_null(it) || is_zero(it)).then_some(0)
        }
    }
}
