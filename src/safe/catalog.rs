//! All that safe code can do with a crate: its functions and methods, and its constants, variants and public fields.

use rustdoc_types::{Enum, Generics, Id, Impl, ItemEnum, Struct, StructKind, VariantKind};

use super::docs::{Docs, Item, Scope, identifier, last_segment};
use super::types::{Bound, Ty};

/// Their methods take what only the standard library can make, or cannot be called.
const UNCALLED_TRAITS: [&str; 4] = ["Drop", "Hash", "Future", "Error"];
/// Derived, these can still copy a pointer or leave one null.
const DERIVED_TRAITS: [&str; 2] = ["Clone", "Default"];

#[derive(Clone)]
pub struct Function {
    /// Its public path, for people.
    pub name: String,
    pub form: Form,
    pub generics: Vec<(String, Vec<Bound>)>,
    pub inputs: Vec<(String, Ty)>,
    pub output: Ty,
    /// It is a `pub fn`, or a method of one of the crate's traits.
    pub is_declared: bool,
}

#[derive(Clone)]
pub enum Form {
    /// `owner` is the type, and `of_trait` the trait with its arguments. `generics` are the function's own.
    Call {
        owner: Option<Ty>,
        of_trait: Option<Ty>,
        name: String,
        generics: Vec<String>,
    },
    /// It is `async`.
    Later,
    Format(&'static str),
    /// A constant, or with inputs a tuple struct or variant. The name follows the type's path, if there is a type.
    Value(Option<Ty>, String),
    /// A struct or variant with named fields.
    Literal(Ty, String),
    Get(String),
    Set(String),
}

/// A type that has one of the crate's traits.
pub struct Implementor {
    pub of_trait: String,
    pub ty: Ty,
    pub generics: Vec<(String, Vec<Bound>)>,
}

#[derive(Default)]
pub struct Catalog {
    /// By name.
    pub functions: Vec<Function>,
    pub implementors: Vec<Implementor>,
}

impl Function {
    /// It runs none of the crate's code.
    pub fn only_makes_a_value(&self) -> bool {
        matches!(self.form, Form::Value(..) | Form::Literal(..))
    }
}

impl Catalog {
    pub fn of(docs: &Docs) -> Self {
        let mut catalog = Self::default();
        for (id, item) in &docs.items {
            let mut reader = Reader { docs, catalog: &mut catalog, scope: Scope::default() };
            match (&item.inner, docs.public.get(id)) {
                (ItemEnum::Impl(block), _) => reader.implementation(item, block),
                (ItemEnum::Function(_), Some(path)) => {
                    reader.function(item, path, None, None, true)
                }
                (ItemEnum::Constant { type_, .. }, Some(path)) => {
                    let output = docs.ty(type_, &mut reader.scope);
                    reader.add(path, Form::Value(None, path.clone()), Vec::new(), output);
                }
                (ItemEnum::Struct(it), Some(path)) => reader.structure(path, item, it),
                (ItemEnum::Enum(it), Some(path)) => reader.variants(path, it),
                _ => {}
            }
        }
        catalog.functions.sort_by_cached_key(|it| (it.name.clone(), format!("{:?}", it.inputs)));
        catalog.implementors.sort_by_cached_key(|it| (it.ty.is_own(), it.ty.to_string()));
        catalog
    }
}

struct Reader<'a> {
    docs: &'a Docs,
    catalog: &'a mut Catalog,
    scope: Scope,
}

impl Reader<'_> {
    fn add(&mut self, name: &str, form: Form, inputs: Vec<(String, Ty)>, output: Ty) {
        let generics = self.scope.generics.clone();
        self.catalog.functions.push(Function {
            name: name.into(),
            form,
            generics,
            inputs,
            output,
            is_declared: false,
        });
    }

    fn implementation(&mut self, item: &Item, block: &Impl) {
        let docs = self.docs;
        docs.declare(&block.generics, &mut self.scope);
        let owner = docs.ty(&block.for_, &mut self.scope);
        let own_trait = block.trait_.as_ref().and_then(|it| match docs.inner(it.id)? {
            ItemEnum::Trait(definition) => Some((docs.public.get(&it.id)?, definition)),
            _ => None,
        });
        let trait_name = block.trait_.as_ref().map(last_segment);
        let is_left_out = trait_name.is_some_and(|it| {
            own_trait.is_none()
                && (UNCALLED_TRAITS.contains(&it)
                    || item.has_attribute("automatically_derived") && !DERIVED_TRAITS.contains(&it))
        });
        if is_left_out
            || block.is_synthetic
            || block.is_negative
            || block.blanket_impl.is_some()
            || matches!(owner, Ty::Foreign(_))
        {
            return;
        }
        let of_trait = match &block.trait_ {
            Some(path) => match docs.path(path.id) {
                Some(name) => Some(Ty::Std(name, docs.arguments(path, &mut self.scope))),
                None => return,
            },
            None => None,
        };
        self.scope.known.insert("Self".into(), owner.clone());
        let mut members = Vec::from_iter(block.items.iter().filter_map(|it| docs.items.get(it)));
        for member in &members {
            if let (ItemEnum::AssocType { type_: Some(ty), .. }, Some(name)) =
                (&member.inner, &member.name)
            {
                let ty = docs.ty(ty, &mut self.scope);
                self.scope.known.insert(format!("Self::{name}"), ty);
            }
        }
        let prefix = match (own_trait, owner.walk().into_iter().find(|it| it.is_own())) {
            (Some((path, definition)), _) => {
                let provided = definition.items.iter().filter_map(|it| docs.items.get(it));
                members.extend(Vec::from_iter(
                    provided.filter(|it| members.iter().all(|own| own.name != it.name)),
                ));
                let generics = self.scope.generics.clone();
                self.catalog.implementors.push(Implementor {
                    of_trait: path.clone(),
                    ty: owner.clone(),
                    generics,
                });
                path.clone()
            }
            (None, Some(Ty::Own { path, .. })) => path.clone(),
            _ => format!("{owner:#}"),
        };
        for member in members.into_iter().filter(|it| of_trait.is_some() || it.is_public()) {
            let own_name = identifier(member.name.as_deref().unwrap_or_default());
            let name = format!("{prefix}::{own_name}");
            match (&member.inner, trait_name) {
                (_, Some(style @ ("Debug" | "Display"))) => {
                    let form = Form::Format(if style == "Debug" { "{:?}" } else { "{}" });
                    self.add(
                        &format!("{prefix}::{}", style.to_lowercase()),
                        form,
                        vec![("self".into(), owner.clone().reference())],
                        Ty::plain("String"),
                    );
                }
                (ItemEnum::AssocConst { type_, .. }, None) => {
                    let output = docs.ty(type_, &mut self.scope);
                    self.add(
                        &name,
                        Form::Value(Some(owner.clone()), format!("::{own_name}")),
                        Vec::new(),
                        output,
                    );
                }
                _ => self.function(
                    member,
                    &name,
                    Some(&owner),
                    of_trait.as_ref(),
                    of_trait.is_none() || own_trait.is_some(),
                ),
            }
        }
    }

    fn function(
        &mut self,
        item: &Item,
        path: &str,
        owner: Option<&Ty>,
        of_trait: Option<&Ty>,
        is_declared: bool,
    ) {
        let ItemEnum::Function(function) = &item.inner else { return };
        if function.header.is_unsafe {
            return;
        }
        let mut scope = self.scope.clone();
        self.docs.declare(&function.generics, &mut scope);
        let own_generics =
            scope.generics[self.scope.generics.len()..].iter().map(|it| it.0.clone()).collect();
        scope.is_input = true;
        let inputs = function
            .sig
            .inputs
            .iter()
            .map(|(name, ty)| (name.clone(), self.docs.ty(ty, &mut scope)))
            .collect();
        scope.is_input = false;
        let output = function
            .sig
            .output
            .as_ref()
            .map_or(Ty::Tuple(Vec::new()), |it| self.docs.ty(it, &mut scope));
        let name = if owner.is_some() { path.rsplit("::").next().unwrap_or(path) } else { path }
            .to_owned();
        let form = match function.header.is_async {
            true => Form::Later,
            false => Form::Call {
                owner: owner.cloned(),
                of_trait: of_trait.cloned(),
                name,
                generics: own_generics,
            },
        };
        self.catalog.functions.push(Function {
            name: path.into(),
            form,
            generics: scope.generics,
            inputs,
            output,
            is_declared,
        });
    }

    fn defined(&mut self, path: &str, generics: &Generics) -> Ty {
        self.docs.declare(generics, &mut self.scope);
        let arguments =
            Vec::from_iter(self.scope.generics.iter().map(|it| Ty::Parameter(it.0.clone())));
        let ty = Ty::Own {
            path: path.into(),
            lifetimes: generics.params.len() - arguments.len(),
            arguments,
        };
        self.scope.known.insert("Self".into(), ty.clone());
        ty
    }

    fn fields(&mut self, ids: impl IntoIterator<Item = Id>) -> Vec<(String, Ty)> {
        let field = |id| match self.docs.items.get(&id)? {
            Item { name: Some(name), inner: ItemEnum::StructField(ty), .. } => {
                Some((identifier(name), self.docs.ty(ty, &mut self.scope)))
            }
            _ => None,
        };
        ids.into_iter().filter_map(field).collect()
    }

    fn structure(&mut self, path: &str, item: &Item, definition: &Struct) {
        let ty = self.defined(path, &definition.generics);
        let (fields, is_whole) = match &definition.kind {
            StructKind::Unit => (Vec::new(), true),
            StructKind::Tuple(ids) => {
                (self.fields(ids.iter().flatten().copied()), ids.iter().all(Option::is_some))
            }
            StructKind::Plain { fields, has_stripped_fields } => {
                (self.fields(fields.clone()), !has_stripped_fields)
            }
        };
        if is_whole && !item.has_attribute("non_exhaustive") {
            self.add(path, Form::Literal(ty.clone(), String::new()), fields.clone(), ty.clone());
        }
        for (name, field) in fields {
            let this = |is_mutable| {
                ("self".to_owned(), Ty::Ref { is_mutable, is_static: false, to: ty.clone().into() })
            };
            if !field.is_number() {
                self.add(
                    &format!("{path}::{name}"),
                    Form::Get(name.clone()),
                    vec![this(false)],
                    field.clone().reference(),
                );
            }
            // Beside a private field, a public one may be what the unsafe code trusts.
            if !is_whole {
                self.add(
                    &format!("{path}::set_{name}"),
                    Form::Set(name),
                    vec![this(true), ("value".into(), field)],
                    Ty::Tuple(Vec::new()),
                );
            }
        }
    }

    fn variants(&mut self, path: &str, definition: &Enum) {
        let ty = self.defined(path, &definition.generics);
        for item in definition.variants.iter().filter_map(|it| self.docs.items.get(it)) {
            let (ItemEnum::Variant(variant), Some(name)) = (&item.inner, &item.name) else {
                continue;
            };
            let name = format!("::{}", identifier(name));
            let (form, fields) = match &variant.kind {
                VariantKind::Plain => (Form::Value(Some(ty.clone()), name.clone()), Vec::new()),
                VariantKind::Tuple(ids) => (
                    Form::Value(Some(ty.clone()), name.clone()),
                    self.fields(ids.iter().flatten().copied()),
                ),
                VariantKind::Struct { fields, .. } => {
                    (Form::Literal(ty.clone(), name.clone()), self.fields(fields.clone()))
                }
            };
            self.add(&format!("{path}{name}"), form, fields, ty.clone());
        }
    }
}
