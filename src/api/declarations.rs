//! The functions, globals and types that the library's own headers declare.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use clang::{Availability, Entity, EntityKind, Linkage, TranslationUnit, TypeKind};

use super::comments::Comments;
use super::libclang::{Parser, entities_in, extent, location};
use super::types::Types;
use super::{Api, Function, Global, Kind, Signature, Type, attributes};
use crate::capture::{Language, Library};

pub fn read<'tu>(
    unit: &'tu TranslationUnit<'tu>,
    own_files: &BTreeSet<PathBuf>,
    library: &Library,
    parser: &Parser,
) -> Api {
    let mut api = Api::default();
    let mut types = Types::new(own_files);
    let mut comments: HashMap<PathBuf, Comments> = HashMap::new();
    let mut positions: HashMap<String, usize> = HashMap::new();
    let mut unprototyped = BTreeSet::new();
    for entity in entities_in(unit, own_files) {
        match entity.get_kind() {
            EntityKind::FunctionDecl => {
                let Some(mut function) = function(entity, &mut types) else { continue };
                let comments =
                    comments.entry(function.location.file.clone()).or_insert_with_key(|file| {
                        Comments::of(std::fs::read(file).unwrap_or_default())
                    });
                function.comment = extent(&entity).map(|it| comments.about(it)).unwrap_or_default();
                api.stamped_out
                    .extend(is_stamped_out(&entity, own_files).then(|| function.name.clone()));
                attributes::note(entity, &function, &mut api);
                let kind = entity.get_type().map(|ty| ty.get_canonical_type().get_kind());
                if kind == Some(TypeKind::FunctionNoPrototype) && !function.is_inline {
                    unprototyped.insert(function.name.clone());
                } else {
                    unprototyped.remove(&function.name);
                }
                match positions.get(&function.name) {
                    Some(&position) => merge(&mut api.functions[position], function),
                    None => {
                        positions.insert(function.name.clone(), api.functions.len());
                        api.functions.push(function);
                    }
                }
            }
            EntityKind::VarDecl if entity.get_canonical_entity() == entity => {
                if let (Some(name), Some(ty)) = (entity.get_name(), types.of(entity)) {
                    api.globals.push(Global { name, ty, location: location(&entity) });
                }
            }
            EntityKind::TypedefDecl | EntityKind::EnumDecl => _ = types.of(entity),
            // One without a tag is spelled through the typedef or variable that follows.
            EntityKind::StructDecl | EntityKind::UnionDecl if !entity.is_anonymous() => {
                types.of(entity);
            }
            _ => {}
        }
    }
    (api.records, api.enums) = types.finish();
    for (name, signature) in defined_signatures(&unprototyped, library, own_files, parser) {
        unprototyped.remove(&name);
        if signature.parameters.iter().all(|parameter| is_known(&parameter.ty, &api)) {
            api.functions[positions[&name]].signature = signature;
        }
    }
    // The others are defined in C++, if at all, and there `()` does mean no parameters.
    if library.units.iter().any(|it| it.language == Language::Cxx) {
        unprototyped
            .iter()
            .for_each(|it| api.functions[positions[it]].signature.is_variadic = false);
    }
    api
}

fn function<'tu>(entity: Entity<'tu>, types: &mut Types<'_, 'tu>) -> Option<Function> {
    let name = entity.get_name()?;
    let Kind::Function(mut signature) = types.of(entity)?.kind else { return None };
    let definition = entity.get_definition();
    let is_unusable = entity.get_availability() == Availability::Unavailable
        || (entity.get_linkage() == Some(Linkage::Internal) && definition.is_none());
    if is_unusable {
        return None;
    }
    // In a definition, `()` does mean no parameters.
    signature.is_variadic &= definition.is_none() || !signature.parameters.is_empty();
    let label =
        entity.get_children().into_iter().find(|it| it.get_kind() == EntityKind::AsmLabelAttr);
    Some(Function {
        symbol: label.and_then(|label| label.get_name()).unwrap_or_else(|| name.clone()),
        name,
        signature: *signature,
        is_inline: definition.is_some(),
        definition: String::new(),
        is_deprecated: entity.get_availability() == Availability::Deprecated,
        comment: String::new(),
        location: location(&entity),
        cxx: None,
    })
}

fn is_stamped_out(function: &Entity, own_files: &BTreeSet<PathBuf>) -> bool {
    let body =
        function.get_children().into_iter().find(|it| it.get_kind() == EntityKind::CompoundStmt);
    let brace = body.and_then(|it| it.get_location());
    let file = brace.and_then(|it| it.get_spelling_location().file);
    file.is_some_and(|it| !own_files.contains(&crate::capture::normalized(&it.get_path())))
}

/// A later declaration may say more than the first.
fn merge(known: &mut Function, later: Function) {
    let named = |it: &Signature| {
        it.parameters.iter().map(|it| 1 + usize::from(!it.name.is_empty())).sum::<usize>()
    };
    if named(&later.signature) > named(&known.signature) {
        known.signature = later.signature;
    }
    if known.comment.is_empty() {
        known.comment = later.comment;
    }
    known.symbol = later.symbol;
    known.is_deprecated |= later.is_deprecated;
}

/// `int f();` says nothing of the parameters, but the function's definition does.
fn defined_signatures(
    names: &BTreeSet<String>,
    library: &Library,
    own_files: &BTreeSet<PathBuf>,
    parser: &Parser,
) -> Vec<(String, Signature)> {
    let mut found = Vec::new();
    for source in library.units.iter().filter(|it| !names.is_empty() && it.language == Language::C)
    {
        let bytes = std::fs::read(&source.source).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        let is_mentioned = names.iter().any(|name| text.contains(name));
        let unit = is_mentioned.then(|| parser.parse_source(&source.source, &source.flags));
        let Some(unit) = unit.flatten() else { continue };
        let mut types = Types::new(own_files);
        let definitions = unit.get_entity().get_children().into_iter().filter(|entity| {
            let is_wanted = entity.get_name().is_some_and(|name| names.contains(&name));
            is_wanted && entity.is_definition() && entity.get_linkage() == Some(Linkage::External)
        });
        let functions = definitions.filter_map(|entity| function(entity, &mut types));
        found.extend(functions.map(|function| (function.name, function.signature)));
    }
    found
}

/// Whether the headers have the records and enums that a type from a source file mentions.
fn is_known(ty: &Type, api: &Api) -> bool {
    match &ty.kind {
        Kind::Record(name) => api.records.contains_key(name),
        Kind::Enum(name) => api.enums.contains_key(name),
        Kind::Pointer(inner) | Kind::Array(inner, _) => is_known(inner, api),
        Kind::Function(signature) => signature.parameters.iter().all(|it| is_known(&it.ty, api)),
        _ => true,
    }
}
