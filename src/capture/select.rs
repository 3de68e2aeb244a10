//! Tells the library from its tests and tools, and makes one linkable whole of it.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use anyhow::{Result, bail};

use super::naming::is_outside_library;
use super::objects::is_compiled;
use super::products::Product;
use super::record::{Compilation, Log};
use super::relocate::Relocator;
use super::tree::{distinct, name};
use super::{Language, naming};
use crate::console;

/// Compilations among which no symbol is defined twice.
#[derive(Default)]
pub struct Selection {
    pub products: Vec<String>,
    pub members: Vec<Compilation>,
    /// What the products define and do not export.
    pub hidden: BTreeSet<String>,
    pub has_blanks: bool,
    /// The source that defines each strong symbol.
    owners: HashMap<String, PathBuf>,
    first_product_size: Option<usize>,
}

pub struct Selector<'a> {
    pub project: &'a str,
    pub log: &'a Log,
    /// The words in the headers that the build would install.
    pub published: BTreeSet<String>,
    pub relocator: &'a Relocator<'a>,
}

impl Selector<'_> {
    pub fn by_membership(
        &self,
        mut products: Vec<Product>,
        wanted: &[String],
    ) -> Result<Selection> {
        products.sort_by_cached_key(|product| {
            let is_namesake = naming::comparable(&product.name) == naming::comparable(self.project);
            let is_similar = naming::are_similar(&product.name, self.project);
            let units = distinct(product.members.iter().map(|it| &it.unit.source)).len();
            let size =
                Reverse((distinct(product.members.iter().flat_map(sources_in)).len(), units));
            (!is_namesake, !is_similar, size, product.is_shared, product.name.clone())
        });
        let is_named = |product: &Product, name: &str| naming::is_product(&product.name, name);
        if let Some(name) = wanted.iter().find(|it| !products.iter().any(|p| is_named(p, it))) {
            let built = distinct(products.iter().map(|product| product.name.as_str()));
            if built.is_empty() {
                bail!("the build makes no library named `{name}`, nor any other; omit --library");
            }
            bail!("the build makes no library named `{name}`; pass one of: {}", built.join(", "));
        }
        let is_published = |product: &Product| {
            product
                .members
                .iter()
                .any(|member| !member.symbols.words().is_disjoint(&self.published))
        };
        // Beside a published library, one that no header mentions is a helper of the tools.
        let is_helper = |product: &Product| {
            !naming::are_similar(&product.name, self.project)
                && !is_published(product)
                && products.iter().any(is_published)
        };
        // Beside a library in C, one in C++ is most likely its wrapper.
        let is_in = |languages: &[Language]| {
            let own = products.iter().filter(|it| self.is_own(it, languages));
            own.map(|it| naming::are_similar(&it.name, self.project)).max()
        };
        let languages: &[Language] = match is_in(&[Language::C]) >= is_in(&[Language::Cxx]) {
            true => &[Language::C],
            false => &[Language::C, Language::Cxx],
        };
        let mut selection = Selection::default();
        for product in &products {
            let is_wanted = match wanted {
                [] => self.is_own(product, languages) && !is_helper(product),
                _ => wanted.iter().any(|name| is_named(product, name)),
            };
            if is_wanted && !selection.products.contains(&product.name) {
                selection.add_product(product);
            }
        }
        let taken = products.iter().filter(|product| selection.products.contains(&product.name));
        selection.hidden = taken.flat_map(|product| product.hidden.clone()).collect();
        let foreign = products.iter().flat_map(|product| &product.members);
        selection.add_needed(&foreign.chain(&self.log.compilations).collect::<Vec<_>>());
        Ok(selection)
    }

    /// For a build that makes no library: whatever is neither a program nor a test.
    /// A file that is only named like a test is kept if it defines a word in `declared`.
    pub fn by_name(&self, declared: &BTreeSet<String>) -> Selection {
        let mut selection = Selection::default();
        let is_own = |compilation: &&Compilation| {
            let file = self.relocator.relative(&compilation.unit.source);
            // A source that is gone was some script's test of the compiler.
            compilation.unit.source.exists()
                && !compilation.symbols.has_main()
                && !is_outside_library(&file)
                && (!naming::is_test(&file) || !compilation.symbols.strong.is_disjoint(declared))
        };
        for compilation in self.log.compilations.iter().filter(is_own) {
            if let Some(rival) = selection.rival(compilation)
                && *rival != compilation.unit.source
            {
                let [left_out, rival] =
                    [&compilation.unit.source, rival].map(|it| self.relocator.relative(it));
                let (left_out, rival) = (left_out.display(), rival.display());
                console::note(format!("{left_out} is left out: {rival} defines the same symbols"));
            }
            selection.add(compilation);
        }
        selection.add_needed(&self.log.compilations.iter().collect::<Vec<_>>());
        selection
    }

    fn is_own(&self, product: &Product, languages: &[Language]) -> bool {
        let mut files = product.members.iter().filter(|it| languages.contains(&it.unit.language));
        if naming::comparable(&product.name) == naming::comparable(self.project) {
            return files.next().is_some();
        }
        let files: Vec<PathBuf> =
            files.map(|it| self.relocator.relative(&it.unit.source)).collect();
        let own = files.iter().filter(|file| !is_outside_library(file)).count();
        !naming::is_test_name(&product.name)
            && own > 0
            && (own * 2 >= files.len() || files.iter().all(|file| !naming::is_auxiliary(file)))
    }
}

/// An amalgamation counts as the sources that it includes.
fn sources_in(member: &Compilation) -> Vec<&PathBuf> {
    let source = &member.unit.source;
    let included = member.includes.iter().filter(|it| it.extension() == source.extension());
    Some(Vec::from_iter(included)).filter(|it| !it.is_empty()).unwrap_or(vec![source])
}

impl Selection {
    /// How many of the first members make up the main library.
    pub fn leading_members(&self) -> usize {
        self.first_product_size.unwrap_or(self.members.len())
    }

    pub fn undefined(&self) -> BTreeSet<String> {
        let defined: BTreeSet<_> =
            self.members.iter().flat_map(|it| it.symbols.defined()).collect();
        let used = self.members.iter().flat_map(|member| &member.symbols.undefined);
        used.filter(|symbol| !defined.contains(symbol)).cloned().collect()
    }

    /// The names of the objects that a compiler made without our knowledge.
    pub fn compiled_by_others(&self) -> Vec<String> {
        let ready = self.members.iter().filter(|it| it.unit.language == Language::Object);
        let is_compiled = |file: &&PathBuf| std::fs::read(file).is_ok_and(|it| is_compiled(&it));
        ready.map(|it| &it.unit.source).filter(is_compiled).map(|it| name(it)).collect()
    }

    fn rival(&self, compilation: &Compilation) -> Option<&PathBuf> {
        compilation.symbols.strong.iter().find_map(|symbol| self.owners.get(symbol))
    }

    fn add_product(&mut self, product: &Product) {
        // One library may have a file as a unit, and the other as part of an amalgamation.
        let has = |rival: &PathBuf, source: &PathBuf| {
            let mut units = self.members.iter().filter(|it| it.unit.source == *rival);
            rival == source || units.any(|it| it.includes.contains(source))
        };
        let clashes =
            |it: &Compilation| self.rival(it).is_some_and(|rival| !has(rival, &it.unit.source));
        if product.members.iter().any(clashes) {
            let name = &product.name;
            console::note(format!(
                "library `{name}` is left out, as it defines the same symbols as another; `--library {name}` takes it instead"
            ));
            return;
        }
        let before = self.members.len();
        product.members.iter().for_each(|member| self.add(member));
        if self.members.len() > before {
            self.products.push(product.name.clone());
            self.has_blanks |= product.has_blanks;
            self.first_product_size.get_or_insert(self.members.len());
        }
    }

    /// Adds it, unless its symbols are here already.
    pub fn add(&mut self, compilation: &Compilation) {
        let mut member = compilation.clone();
        if member.symbols.strong.remove("main") {
            if member.symbols.strong.is_empty() {
                return;
            }
            member.unit.flags.push(format!("-Dmain=intelligen_main_{}", self.members.len()));
        }
        let is_repeat = member.symbols.strong.is_empty()
            && self.members.iter().any(|known| known.unit.source == member.unit.source);
        if is_repeat || self.rival(&member).is_some() {
            return;
        }
        let source = &member.unit.source;
        self.owners.extend(member.symbols.strong.iter().map(|it| (it.clone(), source.clone())));
        self.members.push(member);
    }

    /// Takes from `spare` what the library calls, as a linker takes from an archive.
    fn add_needed(&mut self, spare: &[&Compilation]) {
        loop {
            let (missing, before) = (self.undefined(), self.members.len());
            for compilation in spare.iter().filter(|it| !it.symbols.has_main()) {
                // A test's stand-in for `malloc` must not take the place of the real one.
                let supplies = |symbol: &String| missing.contains(symbol) && !is_in_libc(symbol);
                if compilation.symbols.strong.iter().any(supplies) {
                    self.add(compilation);
                }
            }
            if self.members.len() == before {
                return;
            }
        }
    }

    /// Gives `-fcommon` to the units that need it, and only those, as it hides variables from ASan.
    pub fn allow_repeated_variables(&mut self) {
        let mut definitions: HashMap<String, usize> = HashMap::new();
        for symbol in self.members.iter().flat_map(|member| member.symbols.defined()) {
            *definitions.entry(symbol.clone()).or_default() += 1;
        }
        for member in &mut self.members {
            if member.symbols.common.iter().any(|symbol| definitions[symbol] > 1) {
                member.unit.flags.push("-fcommon".to_owned());
            }
        }
    }
}

pub fn is_in_libc(symbol: &str) -> bool {
    // SAFETY: the name is terminated, and the address is only compared.
    let is_loaded = |name: std::ffi::CString| unsafe {
        !libc::dlsym(libc::dlopen(c"libc.so.6".as_ptr(), libc::RTLD_LAZY), name.as_ptr()).is_null()
    };
    std::ffi::CString::new(symbol).is_ok_and(is_loaded)
}
