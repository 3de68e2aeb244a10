//! The public classes and functions that the headers declare.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use clang::{Entity, EntityKind, TranslationUnit, Type, TypeKind};
use itertools::Itertools;

use super::entities::{self, function_kind, is_accessible, is_class, is_public, namespaces};
use crate::api::Api;
use crate::api::libclang::{entities_in, location};

pub struct Scope<'a, 'tu> {
    /// What the headers declare in C.
    pub in_c: &'a Api,
    pub own_files: &'a BTreeSet<PathBuf>,
    /// By [`key`].
    pub classes: BTreeMap<String, Class<'tu>>,
    /// Those outside classes, templates included.
    pub functions: Vec<Entity<'tu>>,
    /// The instances of function templates that somebody names, each with that name.
    pub named_functions: Vec<(String, Entity<'tu>)>,
    pub class_templates: Vec<Entity<'tu>>,
    /// The classes that a typedef or an explicit instantiation names.
    pub named_classes: Vec<Type<'tu>>,
    /// By [`key`], the typedefs for classes that have no plain name of their own.
    aliases: BTreeMap<String, String>,
}

#[derive(Clone)]
pub struct Class<'tu> {
    pub ty: Type<'tu>,
    pub members: Vec<Entity<'tu>>,
    /// Those that are public and direct.
    pub bases: Vec<Type<'tu>>,
    /// It only gives its methods to the public classes that derive from it.
    pub is_only_a_base: bool,
}

/// The full name of a class or an enum, without `const`.
pub fn key(ty: Type) -> String {
    let own = ty.get_declaration().and_then(|it| it.get_type()).unwrap_or(ty);
    own.get_canonical_type().get_display_name()
}

impl<'a, 'tu> Scope<'a, 'tu> {
    pub fn read(
        unit: &'tu TranslationUnit<'tu>,
        own_files: &'a BTreeSet<PathBuf>,
        in_c: &'a Api,
    ) -> Self {
        let (classes, functions, named_functions, class_templates, named_classes, aliases) =
            Default::default();
        let mut scope = Self {
            in_c,
            own_files,
            classes,
            functions,
            named_functions,
            class_templates,
            named_classes,
            aliases,
        };
        entities_in(unit, own_files).for_each(|it| scope.visit(it));
        scope
    }

    fn visit(&mut self, entity: Entity<'tu>) {
        use EntityKind::*;
        match entity.get_kind() {
            Namespace | LinkageSpec | UnexposedDecl if is_public(entity) => {
                // Another library's header may be included between the brackets.
                let mut inner = entity.get_children();
                inner.retain(|it| self.own_files.contains(&location(it).file));
                inner.into_iter().for_each(|it| self.visit(it))
            }
            ClassDecl | StructDecl if is_public(entity) => self.visit_class(entity),
            ClassTemplate if entity.is_definition() && is_public(entity) => {
                self.class_templates.push(entity)
            }
            TypedefDecl | TypeAliasDecl => _ = self.visit_alias(entity),
            _ if function_kind(entity) == Some(FunctionDecl) && !self.is_in_c(entity) => {
                self.functions.push(entity)
            }
            _ => {}
        }
    }

    fn is_in_c(&self, function: Entity) -> bool {
        let name = function.get_name().filter(|_| namespaces(function).is_empty());
        let known = name.and_then(|it| self.in_c.function(&it));
        known.is_some_and(|it| {
            it.is_inline || function.get_mangled_name().as_ref() == Some(&it.symbol)
        })
    }

    fn visit_class(&mut self, entity: Entity<'tu>) {
        let Some(ty) = entity.get_type().map(|it| it.get_canonical_type()) else { return };
        if entity.get_template().is_some() && entities::pattern(entity) != entity {
            return self.named_classes.push(ty);
        }
        self.add_class(ty, false);
        let nested = entity.get_children().into_iter();
        nested.filter(|it| is_class(it) && it.is_definition()).for_each(|it| self.visit(it));
    }

    fn visit_alias(&mut self, alias: Entity<'tu>) -> Option<()> {
        let ty = alias.get_typedef_underlying_type()?.get_canonical_type();
        let class = ty.get_declaration().filter(|it| is_class(it) && self.is_own(ty))?;
        if self.is_instance(ty) {
            self.named_classes.push(ty);
        } else if !is_public(class) {
            self.add_class(ty, false);
        } else {
            return None;
        }
        self.aliases.entry(key(ty)).or_insert(namespaces(alias) + &alias.get_name()?);
        Some(())
    }

    /// Adds a class that is no instance of a template, and its like among its bases.
    pub fn add_class(&mut self, ty: Type<'tu>, is_only_a_base: bool) {
        let Some(class) = ty.get_declaration() else { return };
        if !self.is_own(ty) || self.is_instance(ty) || class.is_anonymous() || self.is_c_record(ty)
        {
            return;
        }
        let members = class.get_definition().map(entities::members).unwrap_or_default();
        let bases = members.iter().filter(|it| it.get_kind() == EntityKind::BaseSpecifier);
        let bases = bases.filter(|it| is_accessible(**it)).filter_map(|it| it.get_type());
        let bases = bases.map(|it| it.get_canonical_type()).collect();
        self.insert(Class { ty, members, bases, is_only_a_base });
    }

    pub fn insert(&mut self, class: Class<'tu>) {
        let (bases, is_only_a_base) = (class.bases.clone(), class.is_only_a_base);
        self.classes.entry(key(class.ty)).or_insert(class).is_only_a_base &= is_only_a_base;
        bases.into_iter().for_each(|base| self.add_class(base, true));
    }

    pub fn is_own(&self, ty: Type) -> bool {
        let class = ty.get_declaration().filter(|_| ty.get_kind() == TypeKind::Record);
        class.is_some_and(|it| self.own_files.contains(&location(&entities::pattern(it)).file))
    }

    /// Whether libclang shows only the template's members for it.
    pub fn is_instance(&self, ty: Type) -> bool {
        let class = ty.get_declaration().map(|it| it.get_definition().unwrap_or(it));
        class.is_some_and(|it| it.get_template().is_some() && entities::pattern(it) != it)
    }

    pub fn is_c_record(&self, ty: Type) -> bool {
        self.in_c.records.contains_key(&key(ty))
    }

    pub fn class(&self, ty: Type) -> Option<&Class<'tu>> {
        self.classes.get(&key(ty)).filter(|_| ty.get_kind() == TypeKind::Record)
    }

    /// The classes that it derives from, nearest first. A template may derive from itself.
    pub fn ancestors(&self, class: &Class<'tu>) -> Vec<&Class<'tu>> {
        let (mut found, mut next) = (Vec::<&Class>::new(), 0);
        let mut bases = Some(&class.bases);
        while let Some(direct) = bases {
            for base in direct.iter().filter_map(|it| self.class(*it)) {
                let is_new = [class].iter().chain(&found).all(|it| key(it.ty) != key(base.ty));
                found.extend(is_new.then_some(base));
            }
            (bases, next) = (found.get(next).map(|it| &it.bases), next + 1);
        }
        found
    }

    /// The type as any code can write it, with either standard library.
    pub fn spell(&self, ty: Type) -> String {
        let mut text = ty.get_canonical_type().get_display_name();
        if !text.contains(['<', ':']) {
            return text;
        }
        for (full, alias) in self.aliases.iter().sorted_by_key(|it| std::cmp::Reverse(it.0.len())) {
            text = text.replace(full, alias);
        }
        let usual = crate::pattern::pattern!(
            r"std::basic_(string|string_view|[io]?(?:string)?stream)<char>"
        );
        usual.replace_all(&text, "std::$1").into_owned()
    }

    /// That of a class or an enum, without `const`.
    pub fn name(&self, ty: Type) -> String {
        self.spell(ty.get_declaration().and_then(|it| it.get_type()).unwrap_or(ty))
    }
}

impl<'tu> Class<'tu> {
    pub fn is_abstract(&self) -> bool {
        self.ty.get_declaration().is_some_and(|it| it.is_abstract_record())
    }

    pub fn is_complete(&self) -> bool {
        self.ty.get_sizeof().is_ok()
    }

    /// The class's own text, which for an instance is the template's.
    fn written(&self) -> Vec<Entity<'tu>> {
        self.ty
            .get_declaration()
            .map(|it| entities::members(entities::pattern(it)))
            .unwrap_or_default()
    }

    pub fn destructor(&self) -> Option<Entity<'tu>> {
        self.written().into_iter().find(|it| it.get_kind() == EntityKind::Destructor)
    }

    fn declares_constructor(&self) -> bool {
        self.written().iter().any(|it| function_kind(*it) == Some(EntityKind::Constructor))
    }

    /// Whether it has a constructor without parameters that is not among its `members`.
    pub fn has_unlisted_constructor(&self) -> bool {
        let takes_nothing = |it: &Entity| {
            it.get_kind() == EntityKind::Constructor
                && is_accessible(*it)
                && entities::parameters(*it).is_empty()
        };
        !self.declares_constructor()
            || self.written().iter().any(takes_nothing) && !self.members.iter().any(takes_nothing)
    }

    /// Whether a user can make one, were it not abstract.
    pub fn has_public_constructor(&self) -> bool {
        let is_plain = |it: &Entity| {
            function_kind(*it) == Some(EntityKind::Constructor)
                && is_accessible(*it)
                && !it.is_copy_constructor()
                && !it.is_move_constructor()
        };
        !self.is_only_a_base
            && (self.has_unlisted_constructor() || self.members.iter().any(is_plain))
    }
}
