//! Reads the attributes and foreign items of an expanded crate.

use syn::ext::IdentExt;
use syn::{Attribute, Expr, ForeignItem, Lit, Meta};

/// The name that the linker gets for a foreign item.
pub fn symbol(attributes: &[Attribute], name: &syn::Ident) -> String {
    match text(attributes, "link_name") {
        // bindgen's mark for a name that the linker gets as it is.
        Some(symbol) => symbol.trim_start_matches('\u{1}').to_owned(),
        None => name.unraw().to_string(),
    }
}

/// syn leaves `safe fn`, `safe static` and `unsafe static` unparsed.
pub fn without_safety(item: &ForeignItem) -> ForeignItem {
    let ForeignItem::Verbatim(tokens) = item else { return item.clone() };
    let words = tokens.clone().into_iter();
    let plain = words.filter(|token| !["safe", "unsafe"].contains(&&*token.to_string()));
    syn::parse2(plain.collect()).unwrap_or_else(|_| item.clone())
}

/// Looks inside `#[unsafe(...)]` too.
pub fn attribute(attributes: &[Attribute], name: &str) -> Option<Meta> {
    let meta = |attribute: &Attribute| match attribute.path().is_ident("unsafe") {
        true => attribute.parse_args().ok(),
        false => Some(attribute.meta.clone()),
    };
    attributes.iter().filter_map(meta).find(|meta| meta.path().is_ident(name))
}

pub fn text(attributes: &[Attribute], name: &str) -> Option<String> {
    value(&attribute(attributes, name)?)
}

pub fn value(meta: &Meta) -> Option<String> {
    match &meta.require_name_value().ok()?.value {
        Expr::Lit(syn::ExprLit { lit: Lit::Str(text), .. }) => Some(text.value()),
        _ => None,
    }
}
