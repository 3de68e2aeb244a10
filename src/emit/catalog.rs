//! Everything that the harnesses refer to, each with its name in the generated crate.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use heck::ToShoutySnakeCase;

use super::Sources;
use super::syntax::identifier;
use crate::api::{Api, Function, Type};
use crate::capture::Bindings;
use crate::contracts::{self, Argument, Contract, Destructor, Role, Symbol};
use crate::plan::{Plan, Step};

pub struct Catalog<'a> {
    pub api: &'a Api,
    pub bindings: Option<&'a Bindings>,
    /// By name, so that two branches seldom add theirs at one place.
    pub functions: Vec<Callable>,
    /// By the C name of the function or global.
    pub symbols: BTreeMap<String, Symbol>,
    /// The constant for each pool.
    pub kinds: BTreeMap<String, String>,
    pub destructors: BTreeMap<String, Destructor>,
    /// The plan's, and the dormant ones that an edited harness names.
    pub steps: Vec<Step<'a>>,
    /// The statics that stand for those.
    pub step_names: HashSet<String>,
    /// The functions that must, or must not, come before some other.
    pub prerequisites: HashSet<&'a str>,
}

pub struct Callable {
    pub function: Function,
    /// The name and type of each argument, those for `...` included.
    pub parameters: Vec<(String, Type)>,
    pub is_internal: bool,
    pub claims: Vec<crate::claims::Claim>,
}

impl Callable {
    pub fn of(contract: &Contract) -> Self {
        let signature = &contract.function.signature;
        let passed =
            contract.passed().take(signature.parameters.len() + usize::from(signature.is_variadic));
        let parameter = |(at, argument): (usize, &Argument)| {
            let by_value =
                signature.parameters.get(at).map(|it| &it.ty).filter(|it| it.record().is_some());
            (argument.name.clone(), by_value.unwrap_or(&argument.ty).clone())
        };
        let parameters = passed.enumerate().map(parameter).collect();
        Self {
            function: contract.function.clone(),
            parameters,
            is_internal: contract.is_internal,
            claims: contract.claims.clone(),
        }
    }
}

impl<'a> Catalog<'a> {
    pub fn new(&Sources { api, bindings, edited, .. }: &Sources<'a>, plan: &Plan<'a>) -> Self {
        let kept = plan.dormant.iter().filter(|it| edited.names(it.name()));
        let kept = kept.map(|contract| Step { contract, reach: 0 });
        let steps = Vec::from_iter(plan.steps.iter().copied().chain(kept));
        let contracts = || plan.contracts();
        let products: Vec<_> =
            contracts().flat_map(Contract::products).map(|(_, product)| product).collect();
        let destructors: BTreeMap<String, Destructor> = products
            .iter()
            .flat_map(|product| product.destructors())
            .chain(contracts().flat_map(|it| &it.teardown))
            .map(|destructor| (destructor.function.clone(), destructor.clone()))
            .collect();
        let mut functions: Vec<Callable> = contracts().map(Callable::of).collect();
        let counters = contracts().flat_map(Contract::roles).filter_map(Role::counter);
        let helpers =
            BTreeSet::from_iter(destructors.keys().cloned().chain(counters.map(str::to_owned)));
        for name in helpers.iter().filter(|name| !contracts().any(|it| it.name() == *name)) {
            let function = api.function(name).cloned().unwrap_or_else(contracts::free);
            let parameters = function.signature.parameters.iter();
            let parameters = parameters.map(|it| (it.name.clone(), it.ty.clone())).collect();
            functions.push(Callable {
                function,
                parameters,
                is_internal: false,
                claims: Vec::new(),
            });
        }
        functions.sort_by(|one, other| one.function.name.cmp(&other.function.name));
        let taken = contracts().flat_map(Contract::objects).map(|object| object.kind.as_str());
        let kinds: BTreeSet<&str> =
            taken.chain(products.iter().filter_map(|product| product.kind())).collect();
        let mut constants = HashSet::new();
        let constant = |kind: &str| {
            let mut name = identifier(&kind.to_shouty_snake_case());
            while !constants.insert(name.clone()) {
                name.push('_');
            }
            (kind.to_owned(), name)
        };
        let passed = || contracts().flat_map(symbols);
        let idle = passed().flat_map(|symbol| match symbol {
            Symbol::Callback(callback) => callback.idle_forms(),
            _ => Vec::new(),
        });
        let symbols = idle.map(Symbol::Callback).chain(passed().cloned());
        Self {
            api,
            bindings,
            functions,
            symbols: symbols.map(|it| (it.name().to_owned(), it)).collect(),
            kinds: kinds.into_iter().map(constant).collect(),
            destructors,
            prerequisites: (contracts().flat_map(Contract::objects))
                .flat_map(|object| object.after.iter().chain(&object.never_after))
                .map(String::as_str)
                .collect(),
            step_names: steps.iter().map(|step| identifier(step.name())).collect(),
            steps,
        }
    }

    pub fn kind(&self, kind: &str) -> String {
        format!("pools::{}", self.kinds[kind])
    }
}

/// Its name in the crate's `symbols` module.
pub fn symbol_identifier(symbol: &Symbol) -> String {
    identifier(symbol.name().trim_start_matches("intelligen_"))
}

pub fn symbols(contract: &Contract) -> impl Iterator<Item = &Symbol> {
    contract.all_arguments().into_iter().flat_map(|argument| {
        if let Role::Symbol(symbols) = &argument.role { symbols.as_slice() } else { &[] }
    })
}
