//! Adds to an expanded crate the statics that make rustc describe each declaration.

use std::collections::BTreeSet;

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::token::Comma;
use syn::{
    Attribute, Block, FnArg, ForeignItem, ImplItem, Item, Meta, Signature, Stmt, parse_quote,
};

use super::Role;
use crate::capture::cargo::syntax::{attribute, symbol, text, value, without_safety};

#[derive(Default)]
pub struct Probes {
    pub probes: Vec<Probe>,
    pub exports: BTreeSet<String>,
    pub links: Vec<String>,
}

pub struct Probe {
    pub name: String,
    pub role: Role,
    /// The declaration, which helps to find it in the sources.
    pub tokens: TokenStream,
}

/// The symbol of a probe. A constant's holds its value; any other is a pointer to the type.
pub fn name(index: usize) -> String {
    format!("intelligen_probe_{index}")
}

pub fn insert(file: &mut syn::File) -> Probes {
    let mut probes = Probes::default();
    // rustc adds the prelude again.
    file.items.retain(|item| match item {
        Item::Use(import) => attribute(&import.attrs, "prelude_import").is_none(),
        _ => true,
    });
    let is_implicit = |item: &Item| matches!(item, Item::ExternCrate(it) if it.ident == "std" || it.ident == "core");
    if file.items.first().is_some_and(is_implicit) {
        file.items.remove(0);
    }
    probes.scope(&mut file.items);
    probes
}

impl Probes {
    /// Probes go beside their items, where names mean the same and nothing is private.
    fn scope(&mut self, items: &mut Vec<Item>) {
        let mut added = Vec::new();
        for item in items.iter_mut() {
            drop_helper_attributes(item);
            match item {
                Item::Mod(module) => {
                    module.content.iter_mut().for_each(|(_, items)| self.scope(items))
                }
                Item::Fn(function) => {
                    self.export(&function.attrs, &function.sig.ident);
                    self.body(&function.sig, &mut function.block);
                }
                Item::Impl(block) => {
                    for member in &mut block.items {
                        if let ImplItem::Fn(method) = member {
                            self.body(&method.sig, &mut method.block);
                        }
                    }
                }
                Item::Static(variable) => self.export(&variable.attrs, &variable.ident),
                Item::ForeignMod(block) => added.extend(self.foreign(block)),
                _ => added.extend(self.definition(item)),
            }
        }
        items.extend(added);
    }

    /// Keeps only a body's items: expansion loses the hygiene that its statements may rely on.
    fn body(&mut self, signature: &Signature, block: &mut Block) {
        let hides_its_type = signature.output.to_token_stream().to_string().contains("impl ");
        if signature.constness.is_some() || hides_its_type {
            return;
        }
        let item = |statement| if let Stmt::Item(item) = statement { Some(item) } else { None };
        let mut items: Vec<Item> = block.stmts.drain(..).filter_map(item).collect();
        if !items.iter().any(|item| matches!(item, Item::ForeignMod(_) | Item::Impl(_))) {
            items.clear();
        }
        self.scope(&mut items);
        block.stmts = items.into_iter().map(Stmt::Item).collect();
        block.stmts.push(Stmt::Expr(parse_quote!(loop {}), None));
    }

    fn export(&mut self, attributes: &[Attribute], name: &syn::Ident) {
        self.exports.extend(text(attributes, "export_name"));
        self.exports.extend(attribute(attributes, "no_mangle").map(|_| name.unraw().to_string()));
    }

    fn foreign(&mut self, block: &syn::ItemForeignMod) -> Vec<Item> {
        for link in block.attrs.iter().filter(|attribute| attribute.path().is_ident("link")) {
            let settings = link.parse_args_with(Punctuated::<Meta, Comma>::parse_terminated);
            let names = settings.iter().flatten().filter(|it| it.path().is_ident("name"));
            self.links.extend(names.filter_map(value));
        }
        let mut added = Vec::new();
        for item in &block.items {
            match without_safety(item) {
                ForeignItem::Fn(function) => {
                    let Signature { ident, generics, inputs, variadic, output, .. } = &function.sig;
                    let typed = inputs.iter().filter_map(|input| match input {
                        FnArg::Typed(it) => Some((it.pat.to_token_stream().to_string(), &it.ty)),
                        FnArg::Receiver(_) => None,
                    });
                    let (parameters, types): (Vec<_>, Vec<_>) = typed.unzip();
                    let (abi, lifetimes) = (&block.abi, generics.lifetimes());
                    let dots = variadic.as_ref().map(|_| quote!(...));
                    let ty = quote!(for<#(#lifetimes),*> unsafe #abi fn(#(#types,)* #dots) #output);
                    let role =
                        Role::Function { symbol: symbol(&function.attrs, ident), parameters };
                    added.push(self.of_type(ident, role, &function.sig, ty));
                }
                ForeignItem::Static(syn::ForeignItemStatic { attrs, ident, ty, .. }) => {
                    let role = Role::Static { symbol: symbol(&attrs, &ident) };
                    added.push(self.of_type(&ident, role, &ty, &ty));
                }
                _ => {}
            }
        }
        added
    }

    fn definition(&mut self, item: &Item) -> Option<Item> {
        let (name, attributes, generics) = match item {
            Item::Const(constant) if constant.ident != "_" => {
                let syn::ItemConst { ident, ty, expr, .. } = constant;
                let probe = self.add(ident, Role::Constant(None), quote!(#ty = #expr));
                return Some(parse_quote!(#[unsafe(no_mangle)] static mut #probe: #ty = #ident;));
            }
            Item::Struct(it) => (&it.ident, &it.attrs, &it.generics),
            Item::Union(it) => (&it.ident, &it.attrs, &it.generics),
            Item::Enum(it) => (&it.ident, &it.attrs, &it.generics),
            _ => return None,
        };
        if generics.params.len() > generics.lifetimes().count() {
            return None;
        }
        let role = Role::Type { has_repr: attribute(attributes, "repr").is_some() };
        Some(self.of_type(name, role, item, name))
    }

    fn of_type(
        &mut self,
        name: &syn::Ident,
        role: Role,
        declaration: impl ToTokens,
        ty: impl ToTokens,
    ) -> Item {
        let probe = self.add(name, role, declaration.to_token_stream());
        // A pointer to a pointer is thin even if the type has no size.
        parse_quote!(#[unsafe(no_mangle)] static mut #probe: *const *const #ty = 0 as _;)
    }

    fn add(&mut self, item: &syn::Ident, role: Role, tokens: TokenStream) -> syn::Ident {
        self.probes.push(Probe { name: item.unraw().to_string(), role, tokens });
        format_ident!("{}", name(self.probes.len() - 1))
    }
}

/// Expansion removes `#[derive]`, but not the attributes that only it understood.
fn drop_helper_attributes(item: &mut Item) {
    let (attributes, fields): (_, Vec<&mut syn::Field>) = match item {
        Item::Struct(it) => (&mut it.attrs, it.fields.iter_mut().collect()),
        Item::Union(it) => (&mut it.attrs, it.fields.named.iter_mut().collect()),
        Item::Enum(it) => {
            it.variants.iter_mut().for_each(|variant| variant.attrs.clear());
            (&mut it.attrs, it.variants.iter_mut().flat_map(|it| &mut it.fields).collect())
        }
        _ => return,
    };
    attributes.retain(|attribute| attribute.path().is_ident("repr"));
    fields.into_iter().for_each(|field| field.attrs.clear());
}
