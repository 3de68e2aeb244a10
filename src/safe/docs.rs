//! A crate as rustdoc's JSON describes it: its items, their public paths, and their types as ours.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};

use anyhow::{Context, Result};
use rustdoc_types::{
    AssocItemConstraintKind, GenericArg, GenericArgs, GenericBound, GenericParamDefKind, Generics,
    Id, ItemEnum, Path, Term, Type, Visibility,
};
use serde::Deserialize;
use serde_json::Value;

use super::types::{Bindings, Bound, Ty};

const STANDARD: [&str; 3] = ["std", "core", "alloc"];
const PRELUDE: [&str; 5] = ["Vec", "String", "Option", "Result", "Box"];

/// Only the parts that every recent rustdoc writes alike.
#[derive(Deserialize)]
struct Json {
    root: Id,
    index: HashMap<Id, Value>,
    paths: HashMap<Id, Summary>,
}

#[derive(Deserialize)]
struct Summary {
    path: Vec<String>,
    kind: String,
}

#[derive(Deserialize)]
pub struct Item {
    pub name: Option<String>,
    pub inner: ItemEnum,
    visibility: Visibility,
    attrs: Value,
}

pub struct Docs {
    pub items: BTreeMap<Id, Item>,
    /// The shortest path of each item that users can name.
    pub public: BTreeMap<Id, String>,
    summaries: HashMap<Id, Summary>,
}

/// What the names in one signature mean.
#[derive(Clone, Default)]
pub struct Scope {
    /// `Self`, and `Self::Item` and the like.
    pub known: Bindings,
    /// The type parameters in their order, and after them one for each `impl Trait` and `dyn Trait` among the inputs.
    pub generics: Vec<(String, Vec<Bound>)>,
    pub is_input: bool,
}

impl Item {
    pub fn is_public(&self) -> bool {
        self.visibility == Visibility::Public
    }

    pub fn has_attribute(&self, name: &str) -> bool {
        self.attrs.to_string().contains(name)
    }
}

impl Docs {
    /// `name` is what the harness calls the crate.
    pub fn read(json: &[u8], name: &str) -> Result<Self> {
        const UNKNOWN: &str = "cannot understand what rustdoc says of the crate; upgrade cargo-intelligen, or use an older Rust";
        let Json { root, index, paths } = serde_json::from_slice(json).context(UNKNOWN)?;
        let items = index.into_iter().map(|(id, it)| Ok((id, serde_json::from_value(it)?)));
        let items = items.collect::<serde_json::Result<_>>().context(UNKNOWN)?;
        let mut docs = Self { items, public: BTreeMap::new(), summaries: paths };
        docs.find_paths(root, name);
        Ok(docs)
    }

    /// Breadth first, so that an item gets its shortest path.
    fn find_paths(&mut self, root: Id, name: &str) {
        let (mut modules, mut seen) = (VecDeque::from([(root, name.to_owned())]), HashSet::new());
        while let Some((module, path)) = modules.pop_front() {
            let Some(ItemEnum::Module(inner)) = self.inner(module).filter(|_| seen.insert(module))
            else {
                continue;
            };
            for member in inner.items.clone() {
                let Some(item) = self.items.get(&member).filter(|it| it.is_public()) else {
                    continue;
                };
                let (id, name) = match (&item.inner, &item.name) {
                    (ItemEnum::Use(import), _) if import.is_glob => {
                        import.id.into_iter().for_each(|it| modules.push_front((it, path.clone())));
                        continue;
                    }
                    (ItemEnum::Use(import), _) if import.name != "_" => {
                        (import.id.unwrap_or(member), &import.name)
                    }
                    (_, Some(name)) => (member, name),
                    _ => continue,
                };
                let path = format!("{path}::{}", identifier(name));
                modules.push_back((id, path.clone()));
                self.public.entry(id).or_insert(path);
            }
        }
    }

    /// The structs and enums of other crates that this one offers: where each is defined, and its path here.
    fn reexported(&self) -> impl Iterator<Item = (&[String], &String)> {
        let foreign = self.public.iter().filter(|(id, _)| !self.items.contains_key(id));
        let defined = foreign.filter_map(|(id, path)| {
            Some((
                self.summaries
                    .get(id)
                    .filter(|it| ["struct", "enum"].contains(&it.kind.as_str()))?,
                path,
            ))
        });
        defined
            .map(|(it, path)| (&it.path[..], path))
            .filter(|(defined, _)| !STANDARD.contains(&defined[0].as_str()))
    }

    /// The crates whose types it offers.
    pub fn lenders(&self) -> BTreeSet<&str> {
        self.reexported().map(|(defined, _)| defined[0].as_str()).collect()
    }

    /// Leaves public only what `borrower` offers of it, by the paths there.
    pub fn offered_by(mut self, borrower: &Self) -> Self {
        let offered = HashMap::<_, _>::from_iter(borrower.reexported());
        let renamed =
            |(id, it): (&Id, &Summary)| Some((*id, (*offered.get(&it.path[..])?).clone()));
        self.public = self.summaries.iter().filter_map(renamed).collect();
        self
    }

    pub fn inner(&self, id: Id) -> Option<&ItemEnum> {
        self.items.get(&id).map(|it| &it.inner)
    }

    /// The path by which a harness can name a type or trait. The standard library offers each in its first module.
    pub fn path(&self, id: Id) -> Option<String> {
        match &self.summaries.get(&id).map_or(&[][..], |it| &it.path) {
            [first, .., name] if STANDARD.contains(&first.as_str()) && name.starts_with("c_") => {
                Some(format!("std::ffi::{name}"))
            }
            [first, module, .., name] if STANDARD.contains(&first.as_str()) => {
                let is_in_prelude = PRELUDE.contains(&name.as_str())
                    && !["io", "fmt", "thread"].contains(&module.as_str());
                Some(if is_in_prelude { name.clone() } else { format!("std::{module}::{name}") })
            }
            _ => self.public.get(&id).cloned(),
        }
    }

    pub fn declare(&self, generics: &Generics, scope: &mut Scope) {
        for parameter in &generics.params {
            if let GenericParamDefKind::Type { bounds, is_synthetic: false, .. } = &parameter.kind {
                let bounds = self.bounds(bounds, scope);
                scope.generics.push((parameter.name.clone(), bounds));
            }
        }
        for predicate in &generics.where_predicates {
            if let rustdoc_types::WherePredicate::BoundPredicate {
                type_: Type::Generic(name),
                bounds,
                ..
            } = predicate
            {
                let more = self.bounds(bounds, scope);
                scope
                    .generics
                    .iter_mut()
                    .filter(|it| it.0 == *name)
                    .for_each(|it| it.1.extend(more.clone()));
            }
        }
    }

    fn bounds(&self, bounds: &[GenericBound], scope: &mut Scope) -> Vec<Bound> {
        let traits = bounds.iter().filter_map(|it| match it {
            GenericBound::TraitBound { trait_, .. } => Some(trait_),
            _ => None,
        });
        traits.map(|it| self.bound(it, scope)).collect()
    }

    fn bound(&self, path: &Path, scope: &mut Scope) -> Bound {
        if let Some(own) = self.public.get(&path.id).filter(|_| self.items.contains_key(&path.id)) {
            return Bound::Own(own.clone());
        }
        let argument = match path.args.as_deref() {
            Some(GenericArgs::Parenthesized { inputs, output }) => {
                return Bound::Closure(self.closure(inputs, output.as_ref(), scope));
            }
            Some(GenericArgs::AngleBracketed { constraints, .. }) => {
                constraints.iter().find_map(|it| match &it.binding {
                    AssocItemConstraintKind::Equality(Term::Type(ty)) => Some(self.ty(ty, scope)),
                    _ => None,
                })
            }
            _ => None,
        };
        Bound::Other(
            last_segment(path).into(),
            argument.or_else(|| self.arguments(path, scope).into_iter().next()),
        )
    }

    fn closure<'a>(
        &self,
        inputs: impl IntoIterator<Item = &'a Type>,
        output: Option<&Type>,
        scope: &mut Scope,
    ) -> Ty {
        let inputs = inputs.into_iter().map(|it| self.ty(it, scope)).collect();
        Ty::Closure(inputs, output.map_or(Ty::Tuple(Vec::new()), |it| self.ty(it, scope)).into())
    }

    pub fn arguments(&self, path: &Path, scope: &mut Scope) -> Vec<Ty> {
        let Some(GenericArgs::AngleBracketed { args, .. }) = path.args.as_deref() else {
            return Vec::new();
        };
        let argument = |it: &GenericArg| match it {
            GenericArg::Lifetime(_) => None,
            GenericArg::Type(ty) => Some(self.ty(ty, scope)),
            GenericArg::Const(constant) if constant.is_literal => Some(Ty::plain(&constant.expr)),
            _ => Some(Ty::Foreign("a constant".into())),
        };
        args.iter().filter_map(argument).collect()
    }

    pub fn ty(&self, ty: &Type, scope: &mut Scope) -> Ty {
        match ty {
            Type::ResolvedPath(path) => self.named(path, scope),
            Type::Generic(name) => {
                scope.known.get(name).cloned().unwrap_or(Ty::Parameter(name.clone()))
            }
            Type::Primitive(name) => Ty::plain(name),
            Type::Tuple(parts) => Ty::Tuple(parts.iter().map(|it| self.ty(it, scope)).collect()),
            Type::Slice(element) => Ty::Slice(self.ty(element, scope).into()),
            Type::Array { type_, len } if len.parse::<usize>().is_ok() => {
                Ty::Array(self.ty(type_, scope).into(), len.clone())
            }
            Type::RawPointer { is_mutable, .. } => Ty::Pointer { is_mutable: *is_mutable },
            Type::BorrowedRef { lifetime, is_mutable, type_ } => Ty::Ref {
                is_mutable: *is_mutable,
                is_static: lifetime.as_deref() == Some("'static"),
                to: self.ty(type_, scope).into(),
            },
            Type::ImplTrait(bounds) => anonymous(self.bounds(bounds, scope), scope),
            Type::DynTrait(object) => anonymous(
                object.traits.iter().map(|it| self.bound(&it.trait_, scope)).collect(),
                scope,
            ),
            Type::QualifiedPath { name, self_type, .. } => {
                let is_own = scope.known.get("Self").cloned() == Some(self.ty(self_type, scope));
                scope
                    .known
                    .get(&format!("Self::{name}"))
                    .filter(|_| is_own)
                    .cloned()
                    .unwrap_or(Ty::Foreign(name.clone()))
            }
            Type::FunctionPointer(_) => Ty::Foreign("a function pointer".into()),
            _ => Ty::Foreign("a type that is not understood".into()),
        }
    }

    fn named(&self, path: &Path, scope: &mut Scope) -> Ty {
        let (mut arguments, name) = (self.arguments(path, scope), last_segment(path));
        let generics = match self.inner(path.id) {
            Some(ItemEnum::Struct(it)) => &it.generics,
            Some(ItemEnum::Enum(it)) => &it.generics,
            Some(ItemEnum::Union(it)) => &it.generics,
            Some(ItemEnum::TypeAlias(it)) => &it.generics,
            _ => {
                let is_alias =
                    self.summaries.get(&path.id).is_some_and(|it| it.kind == "type_alias");
                let lifetimes_written = match path.args.as_deref() {
                    Some(GenericArgs::AngleBracketed { args, .. }) => args.len() - arguments.len(),
                    _ => 0,
                };
                return match self.path(path.id) {
                    _ if is_alias && name == "Result" => {
                        arguments.resize(1, Ty::Tuple(Vec::new()));
                        Ty::Std(
                            name.into(),
                            vec![arguments.remove(0), Ty::Foreign("an error".into())],
                        )
                    }
                    Some(path)
                        if !is_alias
                            && !path.starts_with("std::")
                            && !PRELUDE.contains(&path.as_str()) =>
                    {
                        Ty::Own { path, lifetimes: lifetimes_written, arguments }
                    }
                    Some(path) if !is_alias || path.starts_with("std::") => {
                        Ty::Std(path, arguments)
                    }
                    _ if is_alias => Ty::Alias(name.into()),
                    _ => Ty::Foreign(name.into()),
                };
            }
        };
        let mut known = Bindings::new();
        let (lifetimes, others): (Vec<_>, Vec<_>) = generics
            .params
            .iter()
            .partition(|it| matches!(it.kind, GenericParamDefKind::Lifetime { .. }));
        for (at, parameter) in others.into_iter().enumerate() {
            if let (GenericParamDefKind::Type { default: Some(default), .. }, true) =
                (&parameter.kind, at == arguments.len())
            {
                arguments.push(
                    self.ty(default, &mut Scope { known: known.clone(), ..Scope::default() }),
                );
            }
            known.extend(arguments.get(at).map(|it| (parameter.name.clone(), it.clone())));
        }
        match (self.inner(path.id), self.public.get(&path.id)) {
            (Some(ItemEnum::TypeAlias(alias)), _) => {
                let outer = std::mem::replace(&mut scope.known, known);
                let ty = self.ty(&alias.type_, scope);
                scope.known = outer;
                ty
            }
            (_, Some(path)) => {
                Ty::Own { path: path.clone(), lifetimes: lifetimes.len(), arguments }
            }
            _ => Ty::Foreign(name.into()),
        }
    }
}

fn anonymous(bounds: Vec<Bound>, scope: &mut Scope) -> Ty {
    if scope.is_input {
        let name = format!("impl {}", scope.generics.len());
        scope.generics.push((name.clone(), bounds));
        return Ty::Parameter(name);
    }
    let items = bounds.into_iter().find_map(|it| match it {
        Bound::Other(name, item) if name.ends_with("Iterator") => item,
        _ => None,
    });
    items.map_or(Ty::Foreign("an opaque type".into()), |it| Ty::Items(it.into()))
}

pub fn last_segment(path: &Path) -> &str {
    path.path.rsplit("::").next().unwrap_or_default()
}

/// rustdoc leaves the `r#` off a keyword.
pub fn identifier(name: &str) -> String {
    if syn::parse_str::<syn::Ident>(name).is_ok() || name.parse::<u32>().is_ok() {
        name.into()
    } else {
        format!("r#{name}")
    }
}
