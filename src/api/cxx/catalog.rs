//! All that can be called: what the headers declare, and what the language gives each class.

use std::collections::{BTreeMap, BTreeSet};

use clang::{EntityKind, Type, TypeKind};
use itertools::Itertools;

use super::arguments::Arguments;
use super::calls::{Declared, Outcome, SYMBOL_PREFIX, variable_for};
use super::entities::{self, function_kind, is_accessible, namespaces};
use super::model::{self, Gives, Passing};
use super::scope::{Class, Scope};
use super::stand_ins;
use super::types::Enums;
use crate::api::libclang::location;
use crate::api::{Function, Location};
use crate::vocabulary::cxx::{identifier, overload_set, own_name};

#[derive(Default)]
pub struct Catalog {
    pub functions: Vec<Function>,
    pub classes: BTreeMap<String, (model::Class, Location)>,
    pub enums: Enums,
    pub skipped: Vec<(String, String)>,
}

struct Writer<'a, 'tu> {
    scope: &'a Scope<'a, 'tu>,
    arguments: Arguments<'a, 'tu>,
    catalog: Catalog,
}

pub fn of<'a, 'tu>(scope: &'a Scope<'a, 'tu>) -> Catalog {
    let mut writer =
        Writer { scope, arguments: Arguments::new(scope), catalog: Catalog::default() };
    let declared = declared(scope);
    let overloads = declared.iter().counts_by(|it| &it.name);
    for function in &declared {
        let name = if overloads[&function.name] > 1 {
            function.full_name()
        } else {
            function.name.clone()
        };
        let (mut arguments, own) = (writer.arguments.clone(), own_name(&function.name));
        let is_private = !function.is_constructor() && (own.starts_with('_') || own.ends_with('_'));
        let called = match is_private {
            true => Err("the underscore in its name marks it as internal".into()),
            false => arguments.call(function, &name),
        };
        match called {
            Ok(function) => {
                writer.arguments = arguments;
                writer.catalog.functions.push(function)
            }
            Err(reason) => writer.catalog.skipped.push((name, reason)),
        }
    }
    let used = scope.classes.values().filter_map(|it| it.ty.get_declaration());
    let used = Vec::from_iter(used.map(|it| entities::pattern(it).get_usr()));
    for template in scope.class_templates.iter().filter(|it| !used.contains(&it.get_usr())) {
        let name = namespaces(*template) + &template.get_name().unwrap_or_default();
        let reason = "no header, test or example names an instance of this template";
        writer.catalog.skipped.push((name, reason.into()));
    }
    let classes =
        Vec::from_iter(scope.classes.values().filter(|it| entities::view(it.ty).is_none()));
    classes.iter().for_each(|class| writer.add_setters(class));
    classes.iter().for_each(|class| writer.add_class(class));
    std::mem::take(&mut writer.arguments.shared)
        .into_iter()
        .for_each(|(name, ty)| writer.add_shared(&name, ty));
    writer.add_constructors_of_bases();
    let Writer { mut catalog, arguments, .. } = writer;
    catalog.functions = catalog.functions.into_iter().unique_by(|it| it.symbol.clone()).collect();
    Catalog { enums: arguments.enums, ..catalog }
}

fn declared<'tu>(scope: &Scope<'_, 'tu>) -> Vec<Declared<'tu>> {
    let free = scope.functions.iter().filter_map(|entity| {
        Some(Declared {
            entity: *entity,
            name: namespaces(*entity) + &entity.get_name()?,
            class: None,
        })
    });
    let members = scope.classes.values().flat_map(|class| {
        let name = scope.name(class.ty);
        let can_be_made =
            !class.is_abstract() && !class.is_only_a_base && entities::view(class.ty).is_none();
        class.members.iter().filter_map(move |entity| {
            let name = match function_kind(*entity)? {
                EntityKind::Constructor if can_be_made => format!("{name}::{}", own_name(&name)),
                EntityKind::Method => format!("{name}::{}", entity.get_name()?),
                EntityKind::FunctionDecl => namespaces(*entity) + &entity.get_name()?,
                _ => return None,
            };
            Some(Declared { entity: *entity, name, class: Some(class.ty) })
        })
    });
    let instances = scope.named_functions.iter().map(|(name, entity)| {
        let class =
            entity.get_semantic_parent().filter(entities::is_class).and_then(|it| it.get_type());
        Declared {
            entity: *entity,
            name: name.clone(),
            class: class.map(|it| it.get_canonical_type()),
        }
    });
    let all = free.chain(members).chain(instances).filter(|it| is_accessible(it.entity));
    all.unique_by(Declared::full_name)
        .unique_by(|it| (it.name.clone(), it.entity.get_canonical_entity()))
        .collect()
}

impl<'tu> Writer<'_, 'tu> {
    fn add(
        &mut self,
        name: &str,
        expression: String,
        outcome: Outcome,
        location: &Location,
    ) -> &mut Function {
        let function = self.arguments.function(name, expression, outcome);
        let at = self.catalog.functions.len();
        self.catalog.functions.push(Function { location: location.clone(), ..function });
        &mut self.catalog.functions[at]
    }

    /// The objects that functions take, other than as `this`, each with whether it is only read.
    fn taken(&self) -> impl Iterator<Item = (&str, bool)> {
        self.catalog.functions.iter().flat_map(|function| {
            let is_method =
                function.cxx.as_ref().is_some_and(|it| it.expression.starts_with("$0->"));
            let types =
                function.signature.parameters.iter().skip(is_method.into()).map(|it| &it.ty);
            types.filter_map(|ty| Some((ty.pointee_record()?, ty.points_to_const())))
        })
    }

    /// The public members of a struct that the library only reads are its options.
    fn add_setters(&mut self, class: &Class<'tu>) {
        let name = self.scope.name(class.ty);
        let is_own = |it: &Function| crate::vocabulary::cxx::scope(&it.name) == name;
        let is_given = self
            .catalog
            .functions
            .iter()
            .any(|it| !is_own(it) && it.signature.result.pointee_record() == Some(&name));
        let uses = Vec::from_iter(self.taken().filter(|it| it.0 == name).map(|it| it.1));
        if is_given || uses.is_empty() || uses.contains(&false) || entities::borrows(class.ty) {
            return;
        }
        let fields = class
            .members
            .iter()
            .filter(|it| it.get_kind() == EntityKind::FieldDecl && is_accessible(**it));
        for (field, member, ty) in
            fields.filter_map(|it| Some((it, it.get_name()?, it.get_type()?)))
        {
            let (mut arguments, canonical) = (self.arguments.clone(), ty.get_canonical_type());
            let object = arguments.object(&variable_for(&name), &name, false, Passing::Reference);
            let is_plain = canonical.get_element_type().is_none()
                && !canonical.is_const_qualified()
                && (canonical.get_kind() != TypeKind::Record
                    || self.scope.name(canonical) == "std::string");
            if let Some(value) = arguments.of(&member, ty).filter(|_| is_plain) {
                self.arguments = arguments;
                self.add(
                    &format!("{name}::{member}"),
                    format!("{object}->{member} = {value}"),
                    Outcome::nothing(),
                    &location(field),
                );
            }
        }
    }

    fn add_class(&mut self, class: &Class<'tu>) {
        let (scope, name) = (self.scope, self.scope.name(class.ty));
        let place = class
            .ty
            .get_declaration()
            .map(|it| location(&entities::pattern(it)))
            .unwrap_or_default();
        let bases = Vec::from_iter(scope.ancestors(class).iter().map(|it| scope.name(it.ty)));
        if class.is_complete()
            && !class.is_abstract()
            && class.has_unlisted_constructor()
            && !class.is_only_a_base
        {
            let outcome = Outcome::object(Gives::Constructed(name.clone()), &name, false);
            let constructor = format!("{name}::{}", own_name(&name));
            let is_overloaded =
                self.catalog.functions.iter().any(|it| overload_set(&it.name) == constructor);
            self.add(
                &(constructor + if is_overloaded { "()" } else { "" }),
                "()".into(),
                outcome,
                &place,
            );
        }
        let about = model::Class { bases: bases.clone(), borrows: entities::borrows(class.ty) };
        self.add_life(&name, about, self.can_be_deleted(class), &place);
        let is_implemented = |other: &Class<'tu>| {
            !other.is_abstract()
                && other.has_public_constructor()
                && scope.ancestors(other).iter().any(|it| it.ty == class.ty)
        };
        let is_made = self.catalog.functions.iter().any(|it| {
            it.signature.result.pointee_record() == Some(&name)
                && it.cxx.as_ref().is_some_and(|call| {
                    call.gives.is_new()
                        || call.gives == Gives::Value && !call.expression.starts_with("$0->")
                })
        }) || self.arguments.shared.values().contains(&class.ty)
            && self.taken().all(|it| !it.0.contains(&name));
        let is_wanted = self.taken().any(|it| it.0 == name || it.0.contains(&format!("<{name}>")))
            || class
                .members
                .iter()
                .any(|it| it.get_kind() == EntityKind::Method && !it.is_virtual_method());
        if class.is_abstract()
            && !class.is_only_a_base
            && is_wanted
            && !is_made
            && !scope.classes.values().any(is_implemented)
        {
            self.add_subclass(class, [vec![name], bases].concat(), &place);
        }
    }

    fn can_be_deleted(&self, class: &Class<'tu>) -> bool {
        class.is_complete()
            && class.destructor().is_none_or(is_accessible)
            && (!class.is_abstract() || self.has_virtual_destructor(class))
    }

    fn has_virtual_destructor(&self, class: &Class<'tu>) -> bool {
        let mut all = [class].into_iter().chain(self.scope.ancestors(class));
        all.any(|it| it.destructor().is_some_and(|it| it.is_virtual_method()))
    }

    /// Notes the class, and adds its destructor and its conversions to its bases.
    fn add_life(
        &mut self,
        name: &str,
        about: model::Class,
        can_be_deleted: bool,
        place: &Location,
    ) {
        let variable = variable_for(name);
        if can_be_deleted {
            let object = self.arguments.object(&variable, name, false, Passing::Given);
            self.add(
                &format!("{name}::~{}", own_name(name)),
                format!("delete {object}"),
                Outcome::nothing(),
                place,
            );
        }
        for base in &about.bases {
            let object = self.arguments.object(&variable, name, false, Passing::Reference);
            let outcome = Outcome::object(Gives::Reference, base, false);
            self.add(
                &format!("{name}::operator {base} &"),
                format!("static_cast<{base} &>(*{object})"),
                outcome,
                place,
            );
        }
        self.catalog.classes.insert(name.into(), (about, place.clone()));
    }

    fn add_subclass(&mut self, interface: &Class<'tu>, bases: Vec<String>, place: &Location) {
        let base = bases[0].clone();
        // Interfaces in different scopes may have one name.
        let is_free = |name: &str| !self.catalog.classes.contains_key(name);
        let subclass = match stand_ins::subclass(self.scope, interface, is_free) {
            Ok(subclass) => subclass,
            Err(reason) => {
                return self.catalog.skipped.push((format!("{base}::{}", own_name(&base)), reason));
            }
        };
        let (name, known) = (&subclass.name, self.catalog.functions.len());
        let constructor = format!("{name}::{name}");
        let outcome = || Outcome::object(Gives::Constructed(name.clone()), name, false);
        let inherited = interface.members.iter().filter(|it| {
            it.get_kind() == EntityKind::Constructor
                && is_accessible(**it)
                && !it.is_copy_constructor()
                && !it.is_move_constructor()
        });
        for entity in
            inherited.filter(|it| !subclass.reads && !entities::parameters(**it).is_empty())
        {
            let declared =
                Declared { entity: *entity, name: constructor.clone(), class: Some(interface.ty) };
            let mut arguments = self.arguments.clone();
            if let Ok(function) = arguments.call(&declared, &declared.full_name()) {
                self.arguments = arguments;
                self.catalog.functions.push(giving(function, outcome()));
            }
        }
        let text = if subclass.reads {
            format!("std::string{}", self.arguments.text("data"))
        } else {
            String::new()
        };
        self.add(&constructor, format!("({text})"), outcome(), place);
        self.add_life(name, model::Class { bases, borrows: false }, true, place);
        for function in &mut self.catalog.functions[known..] {
            function.definition.clone_from(&subclass.definition);
            function.cxx.iter_mut().for_each(|it| it.needs = None);
        }
    }

    fn add_shared(&mut self, name: &str, pointee: Type<'tu>) {
        let (class, is_const) = (self.scope.name(pointee), pointee.is_const_qualified());
        let place = self.catalog.classes.get(&class).map(|it| it.1.clone()).unwrap_or_default();
        let owned = self.arguments.object("owned", &class, false, Passing::Given);
        let outcome = Outcome::object(Gives::Constructed(name.into()), name, false);
        self.add(&format!("{name}::shared_ptr"), format!("({owned})"), outcome, &place);
        let pointer = self.arguments.object("shared", name, false, Passing::Reference);
        let outcome = Outcome::object(Gives::Reference, &class, is_const);
        self.add(&format!("{name}::operator*"), format!("(**{pointer})"), outcome, &place);
        self.add_life(name, model::Class::default(), true, &place);
    }

    /// Where a function takes a base, the constructors of what derives from it make that too.
    fn add_constructors_of_bases(&mut self) {
        let can_own =
            |class: &&Class<'tu>| self.can_be_deleted(class) && self.has_virtual_destructor(class);
        let deletable = BTreeSet::from_iter(
            self.scope.classes.values().filter(can_own).map(|it| self.scope.name(it.ty)),
        );
        let is_ours = |it: &&Function| it.name.contains("::~") || it.name.ends_with('&');
        let others = self.catalog.functions.iter().filter(|it| !is_ours(it)).cloned().collect();
        let all = std::mem::replace(&mut self.catalog.functions, others);
        let taken = BTreeSet::from_iter(self.taken().map(|it| it.0.to_owned()));
        self.catalog.functions = all.clone();
        for function in all {
            let Some(Gives::Constructed(class)) = function.cxx.as_ref().map(|it| &it.gives) else {
                continue;
            };
            let is_copy = function
                .signature
                .parameters
                .iter()
                .any(|it| it.ty.pointee_record() == Some(class));
            let bases = self.catalog.classes.get(class).into_iter().flat_map(|it| &it.0.bases);
            for base in
                bases.filter(|it| !is_copy && taken.contains(*it) && deletable.contains(*it))
            {
                let list = if function.name.contains('(') { "" } else { "()" };
                let name = format!("{}{list} as {base}", function.name);
                let symbol = format!("{SYMBOL_PREFIX}{}", identifier(&name));
                let outcome = Outcome::object(Gives::Constructed(class.clone()), base, false);
                self.catalog
                    .functions
                    .push(giving(Function { name, symbol, ..function.clone() }, outcome));
            }
        }
    }
}

fn giving(mut function: Function, Outcome { gives, ty, spelling }: Outcome) -> Function {
    function.signature.result = ty;
    if let Some(call) = &mut function.cxx {
        (call.gives, call.result) = (gives, spelling);
    }
    function
}
