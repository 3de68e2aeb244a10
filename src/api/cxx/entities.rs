//! Questions about libclang's view of C++.

use clang::token::TokenKind;
use clang::{Accessibility, Availability, Entity, EntityKind, Type, TypeKind};

use crate::vocabulary::{Name, hint};

/// The entity, then what it lies in, outwards.
fn enclosing(entity: Entity) -> impl Iterator<Item = Entity> {
    let all = std::iter::successors(Some(entity), Entity::get_semantic_parent);
    all.take_while(|it| it.get_kind() != EntityKind::TranslationUnit)
}

/// Whether a user of the library may name it.
pub fn is_public(entity: Entity) -> bool {
    enclosing(entity).all(|it| match (it.get_kind(), it.get_name()) {
        (EntityKind::Namespace, _) if it.is_inline_namespace() => true,
        (EntityKind::Namespace, name) => {
            !it.is_anonymous() && name.is_some_and(|it| !Name::new(&it).says(hint::HIDDEN))
        }
        _ => is_accessible(it.get_canonical_entity()),
    })
}

pub fn is_accessible(member: Entity) -> bool {
    matches!(member.get_accessibility(), None | Some(Accessibility::Public))
        && member.get_availability() != Availability::Unavailable
}

/// The namespaces around it, each followed by `::`.
pub fn namespaces(entity: Entity) -> String {
    let is_written =
        |it: &Entity| it.get_kind() == EntityKind::Namespace && !it.is_inline_namespace();
    let names = enclosing(entity).skip(1).filter(is_written).filter_map(|it| it.get_name());
    names.fold(String::new(), |inner, name| format!("{name}::{inner}"))
}

pub fn is_class(entity: &Entity) -> bool {
    matches!(entity.get_kind(), EntityKind::ClassDecl | EntityKind::StructDecl)
}

/// What kind of function it is or makes, if it is a function or a template of one.
pub fn function_kind(entity: Entity) -> Option<EntityKind> {
    use EntityKind::*;
    match entity.get_kind() {
        FunctionTemplate => entity.get_template_kind(),
        kind @ (FunctionDecl | Method | Constructor | Destructor | ConversionFunction) => {
            Some(kind)
        }
        _ => None,
    }
}

/// What a class declares, with the functions that its `using` declarations and friends stand for.
pub fn members<'tu>(class: Entity<'tu>) -> Vec<Entity<'tu>> {
    let expanded = |child: Entity<'tu>| match child.get_kind() {
        EntityKind::UsingDeclaration if is_accessible(child) => child
            .get_reference()
            .and_then(|it| it.get_overloaded_declarations())
            .unwrap_or_default(),
        EntityKind::FriendDecl => {
            let friends = child.get_children().into_iter();
            friends
                .filter(|it| it.get_kind() == EntityKind::FunctionDecl && it.is_definition())
                .collect()
        }
        _ => vec![child],
    };
    class.get_children().into_iter().flat_map(expanded).collect()
}

/// The class as its source has it: for an instance of a template, the template.
pub fn pattern(class: Entity) -> Entity {
    let has_members = class.get_children().iter().any(|it| it.is_declaration());
    let written = class.get_template().filter(|_| !has_members).unwrap_or(class);
    written.get_definition().unwrap_or(written)
}

pub fn parameters(function: Entity) -> Vec<Entity> {
    let mut all = function.get_arguments().unwrap_or_else(|| function.get_children());
    all.retain(|it| it.get_kind() == EntityKind::ParmDecl);
    all
}

pub fn has_default(parameter: Entity) -> bool {
    let tokens = parameter.get_range().map(|it| it.tokenize()).unwrap_or_default();
    tokens.iter().any(|it| it.get_kind() == TokenKind::Punctuation && it.get_spelling() == "=")
}

pub fn is_reference(ty: Type) -> bool {
    matches!(ty.get_kind(), TypeKind::LValueReference | TypeKind::RValueReference)
}

/// What a canonical pointer or reference leads to, or else the type itself.
pub fn target(ty: Type) -> Type {
    ty.get_pointee_type().unwrap_or(ty)
}

/// The name and type arguments of a class of the standard library.
pub fn standard(ty: Type) -> Option<(String, Vec<Type>)> {
    let class = ty.get_declaration().filter(is_class)?;
    let outermost = enclosing(class).filter(|it| it.get_kind() == EntityKind::Namespace).last()?;
    let arguments = ty.get_template_argument_types().unwrap_or_default().into_iter().flatten();
    let arguments = arguments.map(|it| it.get_canonical_type()).collect();
    (outermost.get_name()? == "std").then_some((class.get_name()?, arguments))
}

pub fn is_byte(ty: Type) -> bool {
    use TypeKind::*;
    matches!(ty.get_kind(), Void | CharS | CharU | SChar | UChar)
        || ty.get_kind() == Enum && ty.get_display_name().ends_with("std::byte")
}

pub fn is_count(ty: Type) -> bool {
    ty.is_integer() && ty.get_sizeof().is_ok_and(|size| size > 1)
}

/// A class that is only a pointer and a length.
pub struct View<'tu> {
    pub element: Type<'tu>,
    /// It has no constructor.
    pub is_aggregate: bool,
}

pub fn view(ty: Type) -> Option<View> {
    let fields = ty.get_fields()?;
    let types =
        Vec::from_iter(fields.iter().flat_map(|it| Some(it.get_type()?.get_canonical_type())));
    let [start, length] = types[..] else { return None };
    let element = start.get_pointee_type().filter(|it| is_byte(*it) || it.is_integer())?;
    let members = members(pattern(ty.get_declaration()?));
    let has = |names: [&str; 2]| {
        members.iter().any(|it| it.get_name().is_some_and(|it| names.contains(&it.as_str())))
    };
    let is_aggregate = members.iter().all(|it| function_kind(*it).is_none())
        && fields.iter().all(|it| is_accessible(*it))
        && fields[1].get_name().is_some_and(|it| Name::new(&it).is_length());
    let is_range = has(["data", "begin"]) && has(["size", "length"]) && !frees(&members);
    let is_measured = is_count(length) || length == start;
    (is_measured && (is_aggregate || is_range)).then_some(View { element, is_aggregate })
}

/// Whether one of these members is a destructor with code of its own.
fn frees(members: &[Entity]) -> bool {
    members.iter().any(|it| it.get_kind() == EntityKind::Destructor && !it.is_defaulted())
}

/// Whether a value of this canonical type may point to what it does not own.
pub fn borrows(ty: Type) -> bool {
    if let Some(pointee) = ty.get_pointee_type() {
        return pointee.get_kind() != TypeKind::FunctionPrototype;
    }
    let Some(class) = ty.get_declaration().filter(is_class) else { return false };
    let fields = ty.get_fields().unwrap_or_default().into_iter().filter_map(|it| it.get_type());
    !frees(&members(pattern(class))) && fields.map(|it| it.get_canonical_type()).any(borrows)
}
