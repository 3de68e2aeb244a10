//! Rust bindings by bindgen, checked by rustc and mended until they compile.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail};
use itertools::Itertools;
use quote::ToTokens;
use syn::{Item, parse_quote};

use super::{Api, Kind, Type};
use crate::process::Command;

const RUST_MINOR: u64 = 80;
const MAX_REPAIRS: usize = 5;

/// Sets `api.bindings`, and notes in `api` what they hold.
pub fn generate(
    api: &mut Api,
    own_files: &BTreeSet<PathBuf>,
    arguments: Vec<String>,
) -> Result<()> {
    let mut builder = builder(api, own_files, arguments)?;
    let mut opaque = BTreeSet::new();
    let mut omitted = BTreeSet::new();
    let (mut complaint, mut has_tags) = (String::new(), false);
    for _ in 0..MAX_REPAIRS {
        let mended = opaque.iter().fold(builder.clone(), bindgen::Builder::opaque_type);
        let text = mended
            .generate()
            .context("bindgen cannot read the public headers; name fewer with --header")?;
        let mut items =
            syn::parse_file(&text.to_string()).context("bindgen's output is not Rust")?.items;
        let is_type = |it: &&Item| matches!(it, Item::Struct(_) | Item::Union(_) | Item::Type(_));
        if let Some(name) = items.iter().filter(is_type).map(name_of).duplicates().next() {
            complaint = format!("`{name}` is two types");
            if std::mem::replace(&mut has_tags, true) {
                break;
            }
            // C keeps tags apart from typedefs, as in `typedef struct id *id`.
            builder = builder.c_naming(true);
            continue;
        }
        mend_constants(&mut items, api);
        items.retain(|item| !omitted.contains(&name_of(item)));
        let faults = faults(&items)?;
        if faults.is_empty() {
            // The layout assertions have done their work.
            items.retain(|item| !matches!(item, Item::Const(it) if it.ident == "_"));
            note_bound(&items, api);
            let file = syn::File { shebang: None, attrs: Vec::new(), items };
            api.bindings = prettyplease::unparse(&file);
            return Ok(());
        }
        for (index, message) in faults {
            complaint = message;
            let name = name_of(&items[index]);
            let is_value = matches!(&items[index], Item::ForeignMod(_) | Item::Use(_))
                || matches!(&items[index], Item::Const(it) if it.ident != "_");
            if is_value {
                omitted.insert(name);
            } else {
                // An unnamed member can only be hidden along with what holds it.
                opaque.insert(name.split("__bindgen_ty_").next().unwrap_or_default().to_owned());
                opaque.insert(name);
            }
        }
    }
    bail!("the bindings do not compile ({complaint}); name fewer headers with --header")
}

fn builder(
    api: &Api,
    own_files: &BTreeSet<PathBuf>,
    arguments: Vec<String>,
) -> Result<bindgen::Builder> {
    let target = bindgen::RustTarget::stable(RUST_MINOR, 0).map_err(|error| anyhow!("{error}"))?;
    // bindgen sees paths as the includes spell them, `..` and all.
    let files = own_files.iter().filter_map(|file| file.file_name()?.to_str());
    let tops = own_files.iter().filter_map(|file| file.parent()?.to_str());
    let either =
        |words: BTreeSet<&str>| words.into_iter().map(regex::escape).collect::<Vec<_>>().join("|");
    let files = format!("({})/(.*/)?({})", either(tops.collect()), either(files.collect()));
    // Rust has no `long double`, and bindgen would declare these with the wrong convention.
    let is_long_double = |ty: &Type| ty.kind == Kind::Float && ty.size > Some(8);
    let uncallable = api.functions.iter().filter(|it| it.signature.types().any(is_long_double));
    let builder = bindgen::builder()
        .header_contents("intelligen-prelude.h", &api.prelude)
        .clang_args(arguments)
        .detect_include_paths(false)
        .rust_target(target)
        .rust_edition(bindgen::RustEdition::Edition2021)
        .allowlist_file(files)
        .generate_comments(false)
        .prepend_enum_name(false)
        .derive_debug(false)
        .formatter(bindgen::Formatter::None);
    Ok(uncallable.fold(builder, |builder, function| builder.blocklist_function(&function.name)))
}

/// bindgen misses constants with casts, misjudges some others, and repeats an enum's that are also macros.
fn mend_constants(items: &mut Vec<Item>, api: &Api) {
    let values = api.integer_macros();
    let expected: HashMap<&str, i64> = values.clone().collect();
    let mut bound = BTreeSet::new();
    items.retain(|item| {
        let Item::Const(constant) = item else { return true };
        let name = constant.ident.to_string();
        let is_right = expected.get(&*name).is_none_or(|it| integer(&constant.expr) == Some(*it));
        name == "_" || (is_right && bound.insert(name))
    });
    for (name, value) in values.filter(|(name, _)| !bound.contains(*name)) {
        let Ok(name) = syn::parse_str::<syn::Ident>(name) else { continue };
        let literal = proc_macro2::Literal::i64_unsuffixed(value);
        items.push(match value {
            _ if u32::try_from(value).is_ok() => parse_quote!(pub const #name: u32 = #literal;),
            _ if i32::try_from(value).is_ok() => parse_quote!(pub const #name: i32 = #literal;),
            _ => parse_quote!(pub const #name: i64 = #literal;),
        });
    }
}

fn integer(expression: &syn::Expr) -> Option<i64> {
    let text = expression.to_token_stream().to_string().replace(' ', "");
    let digits = text.split(['u', 'i']).next()?;
    digits.parse::<i128>().ok().map(|value| value as i64)
}

fn note_bound(items: &[Item], api: &mut Api) {
    let names = |is_wanted: fn(&Item) -> bool| -> BTreeSet<String> {
        items.iter().filter(|item| is_wanted(item)).map(name_of).collect()
    };
    let constants = names(|item| matches!(item, Item::Const(_)));
    for constant in &mut api.constants {
        constant.is_bound = constants.contains(&constant.name);
    }
    let types = names(|item| matches!(item, Item::Struct(_) | Item::Union(_)));
    let mut by_name: HashMap<String, BTreeSet<String>> = HashMap::new();
    for item in items.iter().filter(|it| !matches!(it, Item::Const(_))) {
        by_name.entry(name_of(item)).or_default().extend(members(item));
    }
    for (name, record) in &mut api.records {
        // bindgen puts `_` after a keyword.
        let spellings =
            [name.clone(), format!("{name}_"), format!("struct_{name}"), format!("union_{name}")];
        record.rust_name = spellings.into_iter().find(|it| types.contains(it));
        record.rust_members.extend(record.rust_name.iter().flat_map(|it| by_name[it].clone()));
    }
}

fn members(item: &Item) -> Vec<String> {
    let field = |it: &syn::Field| Some(it.ident.as_ref()?.to_string());
    let method = |it: &syn::ImplItem| match it {
        syn::ImplItem::Fn(method) => Some(method.sig.ident.to_string()),
        _ => None,
    };
    match item {
        Item::Struct(it) => it.fields.iter().filter_map(field).collect(),
        Item::Union(it) => it.fields.named.iter().filter_map(field).collect(),
        Item::Impl(it) => it.items.iter().filter_map(method).collect(),
        _ => Vec::new(),
    }
}

/// What an item declares, or the type that it is about.
fn name_of(item: &Item) -> String {
    match item {
        Item::Struct(it) => it.ident.to_string(),
        Item::Union(it) => it.ident.to_string(),
        Item::Type(it) => it.ident.to_string(),
        Item::Impl(it) => it.self_ty.to_token_stream().to_string(),
        Item::Const(it) if it.ident == "_" => {
            let text = it.expr.to_token_stream().to_string();
            text.split("Size of ").nth(1).and_then(|it| it.split('"').next()).unwrap_or("_").into()
        }
        Item::Const(it) => it.ident.to_string(),
        Item::ForeignMod(block) => match block.items.first() {
            Some(syn::ForeignItem::Fn(it)) => it.sig.ident.to_string(),
            Some(syn::ForeignItem::Static(it)) => it.ident.to_string(),
            _ => String::new(),
        },
        other => other.to_token_stream().to_string(),
    }
}

/// The index of each item that rustc refuses, with its message.
fn faults(items: &[Item]) -> Result<Vec<(usize, String)>> {
    let dir = tempfile::tempdir()?;
    let lines: Vec<String> = items.iter().map(|item| item.to_token_stream().to_string()).collect();
    std::fs::write(dir.path().join("bindings.rs"), lines.join("\n"))?;
    let output = Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into()))
        .args(["--edition=2021", "--crate-type=lib", "--emit=metadata", "-Awarnings"])
        .args(["--error-format=short", "--color=never", "bindings.rs"])
        .dir(dir.path())
        .output()
        .context("Rust is needed to build the harnesses; install it with rustup")?;
    let said = String::from_utf8_lossy(&output.stderr);
    let faults = said.lines().filter_map(|line| {
        let (number, rest) = line.strip_prefix("bindings.rs:")?.split_once(':')?;
        let index = number.parse::<usize>().ok()?.checked_sub(1).filter(|it| *it < items.len())?;
        Some((index, rest.split_once(' ')?.1.to_owned()))
    });
    Ok(faults.collect())
}
