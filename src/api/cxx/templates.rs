//! Which instances of templates there are to call, and what they declare.
//!
//! libclang lists no member of an instance. A class that derives from it and names each member in a `using`
//! declaration shows them, with their types filled in.

use std::collections::BTreeMap;
use std::fmt::Write;

use clang::{Entity, EntityKind, TranslationUnit, Type};
use itertools::Itertools;

use super::entities::{self, function_kind, is_accessible, is_public, namespaces, target};
use super::scope::{Class, Scope, key};
use crate::api::libclang::location;
use crate::pattern::pattern;
use crate::vocabulary::cxx::own_name;

const NAMESPACE: &str = "intelligen_probes";
/// Each instance is compiled, and a further one adds little.
const MOST_INSTANCES: usize = 2;
/// How many of the ways in which a template is written are tried, since some name a consumer's own types.
const MOST_SPELLINGS: usize = 8;

/// C++ that makes libclang show instances.
#[derive(Default)]
pub struct Probes {
    /// By how its class or function is written.
    all: BTreeMap<String, String>,
    /// Those in the order in which they were asked for.
    order: Vec<String>,
}

/// The arguments that each word is written with, commonest first.
pub struct Mentions(BTreeMap<String, Vec<String>>);

impl Mentions {
    /// Of the library's own `sources`, only explicit instantiations count.
    pub fn among(consumers: &[String], sources: &[String]) -> Self {
        let explicit = pattern!(r"(?m)^\s*(?:extern\s+)?template\s+\w[^;{]*;");
        let explicit = sources.iter().flat_map(|it| explicit.find_iter(it).map(|it| it.as_str()));
        let written = pattern!(r"(\w+)<((?:[\w:,* ]|<[\w:,* ]*>)+)>");
        let found = explicit
            .chain(consumers.iter().map(String::as_str))
            .flat_map(|it| written.captures_iter(it));
        let counts = found.map(|it| (it[1].to_owned(), it[2].trim().to_owned())).counts();
        let ranked =
            counts.into_iter().sorted_by(|one, other| (other.1, &one.0).cmp(&(one.1, &other.0)));
        Self(ranked.map(|it| it.0).into_group_map().into_iter().collect())
    }

    fn of(&self, template: Entity) -> impl Iterator<Item = String> {
        let name = template.get_name().unwrap_or_default();
        let all = self.0.get(&name).into_iter().flatten().take(MOST_SPELLINGS);
        all.map(move |arguments| format!("{name}<{arguments}>"))
    }
}

impl Probes {
    pub fn text(&self) -> String {
        let mut text = String::new();
        for (index, written) in self.order.iter().enumerate() {
            let _ = writeln!(text, "namespace {NAMESPACE}{index} {{\n{}\n}}", self.all[written]);
        }
        text
    }

    /// Adds to `scope` what the probes in `unit` show.
    pub fn show<'tu>(&self, unit: &'tu TranslationUnit<'tu>, scope: &mut Scope<'_, 'tu>) {
        let mut taken = Vec::new();
        let mut has_room = |template: Entity<'tu>| {
            taken.push(template.get_canonical_entity());
            taken.iter().filter(|it| Some(*it) == taken.last()).count() <= MOST_INSTANCES
        };
        for namespace in unit.get_entity().get_children() {
            let index = namespace
                .get_name()
                .and_then(|it| it.strip_prefix(NAMESPACE)?.parse::<usize>().ok());
            let Some((index, probe)) =
                index.and_then(|it| Some((it, namespace.get_children().pop()?)))
            else {
                continue;
            };
            let written = &self.order[index];
            if let Some(function) =
                addressed(probe).filter(|it| it.get_template().is_some_and(&mut has_room))
            {
                scope.named_functions.push((written.clone(), function));
            } else if let Some(mut class) = derived_from(probe).filter(|it| scope.class(it.ty).is_none())
                && let Some(template) = class.ty.get_declaration().map(entities::pattern)
                // One that the headers name is needed, however many there are.
                && (key(class.ty) == *written || has_room(template))
            {
                class.is_only_a_base =
                    !is_public(template) && !scope.named_classes.contains(&class.ty);
                scope.insert(class);
            }
        }
    }

    /// Asks for the instances that `scope` lacks, and says whether there were any.
    pub fn extend(&mut self, scope: &Scope, mentions: &Mentions) -> bool {
        let known = self.order.len();
        let named = scope.named_classes.iter().filter_map(|it| Some((*it, template_of(*it)?)));
        for (_, instances) in named
            .clone()
            .into_group_map_by(|it| it.1.get_usr())
            .into_iter()
            .sorted_by_key(|it| it.0.clone())
        {
            for (ty, template) in
                instances.into_iter().unique_by(|it| key(it.0)).take(MOST_INSTANCES)
            {
                self.add_class(key(ty), template);
            }
        }
        for template in &scope.class_templates {
            if named.clone().all(|it| it.1 != *template) {
                mentions
                    .of(*template)
                    .for_each(|it| self.add_class(namespaces(*template) + &it, *template));
            }
        }
        let members = scope.classes.values().flat_map(|class| {
            let public = class.members.iter().filter(|it| is_accessible(**it));
            public.map(move |it| (scope.name(class.ty) + "::", *it))
        });
        for (prefix, function) in
            scope.functions.iter().map(|it| (namespaces(*it), *it)).chain(members)
        {
            if function.get_kind() == EntityKind::FunctionTemplate
                && function_kind(function) != Some(EntityKind::Constructor)
            {
                for written in mentions.of(function).map(|it| format!("{prefix}{it}")) {
                    self.add(written.clone(), format!("auto address = &{written};"));
                }
            }
            let types = entities::parameters(function).into_iter().filter_map(|it| it.get_type());
            let types = types
                .chain(function.get_result_type())
                .filter(|_| function_kind(function).is_some());
            for ty in types.map(|it| target(it.get_canonical_type())) {
                let inner = entities::standard(ty).and_then(|it| it.1.first().copied());
                self.add_if_lacking(scope, inner.unwrap_or(ty), is_public);
            }
        }
        for base in scope.classes.values().flat_map(|it| &it.bases) {
            self.add_if_lacking(scope, *base, |_| true);
        }
        self.order.len() > known
    }

    fn add_if_lacking(&mut self, scope: &Scope, ty: Type, is_wanted: impl Fn(Entity) -> bool) {
        let is_lacking = scope.is_own(ty) && scope.is_instance(ty) && scope.class(ty).is_none();
        if let Some(template) = template_of(ty).filter(|it| is_lacking && is_wanted(*it)) {
            self.add_class(key(ty), template);
        }
    }

    fn add_class(&mut self, written: String, template: Entity) {
        let scopes = namespaces(template);
        let mut lines =
            Vec::from_iter(scopes.strip_suffix("::").map(|it| format!("using namespace {it};")));
        lines.push(format!(
            "typedef {written} Instance;\nstruct Probe : Instance {{\nusing Instance::Instance;"
        ));
        for (at, member) in
            template.get_children().into_iter().filter(|it| is_accessible(*it)).enumerate()
        {
            let name = member.get_name().unwrap_or_default();
            if member.get_kind() == EntityKind::BaseSpecifier {
                lines.push(format!("typedef Instance::{} base{at};", own_name(&name)));
            } else if function_kind(member) == Some(EntityKind::Method) {
                lines.push(format!("using Instance::{name};"));
            }
        }
        self.add(written, lines.iter().unique().join("\n") + "\n};");
    }

    fn add(&mut self, written: String, probe: String) {
        if self.all.insert(written.clone(), probe).is_none() {
            self.order.push(written);
        }
    }
}

fn template_of(ty: Type) -> Option<Entity> {
    ty.get_declaration().map(entities::pattern)
}

fn derived_from(probe: Entity) -> Option<Class> {
    let children = probe.get_children();
    let types = |kind| {
        let all =
            children.iter().filter(move |it| it.get_kind() == kind && !it.is_invalid_declaration());
        all.filter_map(|it| Some(it.get_type()?.get_canonical_type()))
    };
    let ty = types(EntityKind::BaseSpecifier).next().filter(|it| it.get_sizeof().is_ok())?;
    let mut members = entities::members(probe);
    // The compiler's own members stand where the class does.
    let start = location(&ty.get_declaration()?);
    members
        .retain(|it| function_kind(*it).is_some() && !(it.is_defaulted() && location(it) == start));
    members.sort_by_key(|it| location(it).line);
    members.extend(ty.get_fields()?);
    Some(Class {
        ty,
        members,
        bases: types(EntityKind::TypedefDecl).collect(),
        is_only_a_base: false,
    })
}

/// The function whose address a probe takes.
fn addressed(probe: Entity) -> Option<Entity> {
    let is_valid = probe.get_kind() == EntityKind::VarDecl && !probe.is_invalid_declaration();
    let mut inner = std::iter::successors(is_valid.then_some(probe), |it| it.get_children().pop());
    inner.find(|it| it.get_kind() == EntityKind::DeclRefExpr)?.get_reference()
}
