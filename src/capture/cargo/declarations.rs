//! The paths by which another crate can call a crate's foreign functions.

use std::collections::BTreeMap;

use syn::{ForeignItem, Ident, Item, UseTree, Visibility};

use super::syntax::{symbol, without_safety};
use crate::capture::Declaration;

/// Re-exports may form a cycle.
const DEEPEST_IMPORT: usize = 8;

/// What a module offers: each symbol, with its path from the module.
type Offered = Vec<(String, Declaration)>;

/// By symbol. Variadic functions are left out.
pub fn public(file: &syn::File) -> BTreeMap<String, Declaration> {
    let mut all = offered(&file.items, &file.items, DEEPEST_IMPORT, None);
    all.sort_by_key(|(_, it)| std::cmp::Reverse(it.path.len()));
    all.into_iter().collect()
}

/// Imports of other names than `wanted` are not followed, as each would walk the module again.
fn offered(module: &[Item], root: &[Item], depth: usize, wanted: Option<&Ident>) -> Offered {
    let is_public = |visibility: &Visibility| matches!(visibility, Visibility::Public(_));
    let mut all = Offered::new();
    for item in module {
        match item {
            Item::ForeignMod(block) => {
                for item in block.items.iter().map(without_safety) {
                    if let ForeignItem::Fn(function) = item
                        && is_public(&function.vis)
                        && function.sig.variadic.is_none()
                    {
                        let (name, arity) = (&function.sig.ident, function.sig.inputs.len());
                        let declaration = Declaration { path: name.to_string(), arity };
                        all.push((symbol(&function.attrs, name), declaration));
                    }
                }
            }
            Item::Mod(inner) if is_public(&inner.vis) && wanted.is_none() => {
                let items =
                    inner.content.iter().flat_map(|(_, items)| offered(items, root, depth, None));
                for (symbol, it) in items {
                    let path = format!("{}::{}", inner.ident, it.path);
                    all.push((symbol, Declaration { path, ..it }));
                }
            }
            Item::Use(import) if is_public(&import.vis) && depth > 0 => {
                all.extend(imported(&import.tree, module, root, depth - 1, wanted));
            }
            _ => {}
        }
    }
    all
}

fn imported(
    tree: &UseTree,
    module: &[Item],
    root: &[Item],
    depth: usize,
    wanted: Option<&Ident>,
) -> Offered {
    let named = |name: &Ident, new: &Ident| {
        if wanted.is_some_and(|it| it != new) {
            return Offered::new();
        }
        let all =
            offered(module, root, depth, Some(name)).into_iter().filter(|(_, it)| *name == it.path);
        all.map(|(symbol, it)| (symbol, Declaration { path: new.to_string(), ..it })).collect()
    };
    match tree {
        UseTree::Glob(_) => offered(module, root, depth, wanted),
        UseTree::Name(it) => named(&it.ident, &it.ident),
        UseTree::Rename(it) => named(&it.ident, &it.rename),
        UseTree::Group(group) => group
            .items
            .iter()
            .flat_map(|tree| imported(tree, module, root, depth, wanted))
            .collect(),
        UseTree::Path(path) => {
            let inner = module.iter().find_map(|item| match item {
                Item::Mod(it) if it.ident == path.ident => Some(&it.content.as_ref()?.1[..]),
                _ => None,
            });
            let inner = match path.ident.to_string().as_str() {
                "crate" => Some(root),
                "self" => Some(module),
                _ => inner,
            };
            inner.map_or(Offered::new(), |inner| imported(&path.tree, inner, root, depth, wanted))
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn aliases_of_types_do_not_multiply_the_search() {
        let aliases = String::from_iter((0..50).map(|it| format!("pub use self::e{it} as t{it};")));
        let file = syn::parse_file(&(aliases + "extern \"C\" { pub fn f(); }")).unwrap();
        assert_eq!(Vec::from_iter(super::public(&file).into_keys()), ["f"]);
    }

    #[test]
    fn a_function_is_found_by_its_shortest_public_path() {
        let file = syn::parse_quote! {
            mod all { extern "C" { pub fn glob(a: i32); fn private(); pub fn dots(a: i32, ...); } }
            mod some { extern "C" { #[link_name = "real"] pub fn named(); pub fn hidden(); } }
            pub mod open { extern "C" { pub fn nested(a: i32, b: i32); } }
            pub use all::*;
            pub use self::some::{named as renamed};
        };
        let found: Vec<_> = (super::public(&file).iter())
            .map(|(symbol, it)| format!("{symbol} {} {}", it.path, it.arity))
            .collect();
        assert_eq!(found, ["glob glob 1", "nested open::nested 2", "real renamed 0"]);
    }
}
