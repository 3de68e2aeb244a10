//! What must hold of the library's results, found from names, types and consumers. `docs/results.md` has the rules.
//!
//! Each property becomes a C function of ours that takes the data, so it is fuzzed, traced and reproduced like any other.

mod binding;
mod code;
mod pairs;

use anyhow::Result;

use crate::api::{Function, Kind, Parameter, Signature, Type};
use crate::claims::{Claim, Constraint, Property, Source, Subject};
use crate::config::{Config, PropertyWish, suggestion};
use crate::contracts::{Argument, Contract, Contracts, Product, Role, Success};
use crate::facts::walks::Walk;
use crate::project::{Lesson, Rule, Skipped};
use binding::Binder;

/// One harness checks them all, so each slows the others.
const MOST_INFERRED: usize = 12;

/// Functions of which a property may hold, and on whose word.
struct Candidate<'a> {
    property: Property,
    functions: Vec<&'a Contract>,
    source: Source,
    evidence: String,
}

/// Adds a contract for each property, and gives their functions.
pub fn add(
    contracts: &mut Contracts,
    walks: &[Walk],
    lessons: &[Lesson],
    config: &Config,
) -> Result<Vec<Function>> {
    let is_usable = |it: &&Contract| {
        let mut types = it.function.signature.parameters.iter().zip(&it.arguments);
        let takes_object_by_value =
            types.any(|(it, argument)| it.ty.record().is_some() && argument.ty.is_pointer());
        it.function.cxx.is_none()
            && !it.is_internal
            && it.avoided.is_none()
            && !takes_object_by_value
            && !it.returns_an_object_by_value()
    };
    let usable = Vec::from_iter(contracts.callable.iter().filter(is_usable));
    let binder = Binder { contracts: &usable };
    let is_wished = |candidate: &Candidate| {
        config.properties.iter().any(|wish| {
            let names = wish.functions.get_ref().iter().map(|it| it.get_ref().as_str());
            wish.kind == candidate.property
                && names.eq(candidate.functions.iter().map(|it| it.name()))
        })
    };
    let inferred = pairs::candidates(&binder, walks).into_iter().filter(|it| !is_wished(it));
    let mut made =
        Vec::from_iter(inferred.filter_map(|it| contract(&binder, &it)).take(MOST_INFERRED));
    for wish in config.properties.iter().filter(|it| it.holds) {
        made.push(wished(&binder, wish, config)?);
    }
    for property in &mut made {
        let refuted =
            lessons.iter().find(|it| it.function == property.name() && it.rule == Rule::Avoid);
        let is_users = property.property().is_some_and(|(.., it)| it.source == Source::User);
        property.avoided = refuted.filter(|_| !is_users).map(|it| it.evidence.clone());
        let skipped = |reason| Skipped { function: property.name().to_owned(), reason };
        contracts.skipped.extend(property.avoided.clone().map(skipped));
    }
    let functions = made.iter().map(|it| it.function.clone()).collect();
    contracts.callable.extend(made);
    Ok(functions)
}

fn wished(binder: &Binder, wish: &PropertyWish, config: &Config) -> Result<Contract> {
    let find = |name: &toml::Spanned<String>| {
        let names = binder.contracts.iter().map(|it| it.name());
        binder.contracts.iter().copied().find(|it| it.name() == name.get_ref()).ok_or_else(|| {
            let hint = suggestion(name.get_ref(), names);
            config.error(name.span(), &format!("no C function `{name}` is called{hint}"))
        })
    };
    let candidate = Candidate {
        property: wish.kind,
        functions: wish.functions.get_ref().iter().map(find).collect::<Result<_>>()?,
        source: Source::User,
        evidence: config.evidence(wish.functions.span()),
    };
    let wanted = match wish.kind {
        Property::RoundTrip => "an encoder and its decoder, or a printer and its parser",
        Property::Pieces => "a function that takes the pieces, and any that ends the stream",
        Property::Bound => "an encoder and its bound",
    };
    let message = format!(
        "these are not {wanted} that a check can call; `cargo intelligen explain` shows their contracts"
    );
    contract(binder, &candidate).ok_or_else(|| config.error(wish.functions.span(), &message))
}

/// `None` if the functions do not have the shapes that the property needs.
fn contract(binder: &Binder, candidate: &Candidate) -> Option<Contract> {
    let Candidate { property, functions, source, evidence } = candidate;
    let names = Vec::from_iter(functions.iter().map(|it| it.name().to_owned()));
    let name = property.prefix() + &names.join("_and_");
    let check = code::check(binder, *property, functions, &name)?;
    let bytes = Type::pointer_to(Type { is_const: true, ..Type::unsigned("unsigned char", 1) });
    let why = "the property is checked on it";
    let mut arguments = vec![
        Argument::required("data", &bytes, Role::Buffer { element: 1, is_terminated: false }, why),
        Argument::required(
            "size",
            &Type::unsigned("size_t", 8),
            Role::Length { of: 0, unit: 1, sentinel: None },
            why,
        ),
    ];
    let claim =
        |subject, constraint| Claim::new(subject, constraint, *source, property.name(), evidence);
    let mut claims = vec![
        claim(Subject::Function, Constraint::Checks(*property, names)),
        claim(Subject::Parameter(0), Constraint::MeasuredBy(Subject::Parameter(1))),
    ];
    if let Some((setting, usual)) = check.setting {
        claims.push(claim(Subject::Parameter(2), Constraint::Usually(usual)));
        arguments.push(setting);
    }
    let parameter = |it: &Argument| Parameter {
        name: it.name.clone(),
        ty: it.ty.clone(),
        declared_elements: None,
    };
    let result = Type { kind: Kind::Int { signed: true }, ..Type::unsigned("int", 4) };
    let parameters = arguments.iter().map(parameter).collect();
    let function = Function {
        symbol: name.clone(),
        name,
        signature: Signature { parameters, result, is_variadic: false },
        is_inline: true,
        definition: check.definition,
        is_deprecated: false,
        comment: check.statement,
        location: functions[0].function.location.clone(),
        cxx: None,
    };
    Some(Contract {
        function,
        facts: functions[0].facts,
        arguments,
        result: Product::Nothing,
        result_evidence: String::new(),
        links: Vec::new(),
        success: Success::Always,
        is_once: false,
        is_setup: false,
        teardown: None,
        has_cursor: false,
        gives_status: true,
        is_internal: false,
        uses: 0,
        followers: Vec::new(),
        avoided: None,
        claims,
    })
}
