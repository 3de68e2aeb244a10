//! The headers' macros. Clang itself works out the value of each one that has any.

use std::collections::{BTreeSet, HashMap};
use std::fmt::Write;
use std::path::PathBuf;

use anyhow::Result;
use clang::diagnostic::Severity;
use clang::token::TokenKind;
use clang::{Entity, EntityKind, EvaluationResult, TranslationUnit};

use super::libclang::{Parser, entities_in, extent, location};
use super::{Api, Constant, ConstantValue, Macro};

const PROBE_PREFIX: &str = "intelligen_constant_";

pub fn read<'tu>(
    unit: &'tu TranslationUnit<'tu>,
    own_files: &BTreeSet<PathBuf>,
    parser: &Parser,
    api: &mut Api,
) -> Result<()> {
    let mut texts = HashMap::new();
    let definitions =
        entities_in(unit, own_files).filter(|it| it.get_kind() == EntityKind::MacroDefinition);
    let mut definitions: Vec<_> = definitions.filter_map(|it| definition(it, &mut texts)).collect();
    // The last definition of a name is the one that holds.
    let mut seen = BTreeSet::new();
    definitions.reverse();
    definitions.retain(|(definition, _)| seen.insert(definition.name.clone()));
    definitions.reverse();

    let mut candidates = Vec::new();
    for (definition, takes_arguments) in definitions {
        if takes_arguments {
            api.macros.push(definition);
        } else if may_be_expression(&definition.body) {
            candidates.push(definition);
        }
    }
    let mut values = evaluate(&candidates, &api.prelude, parser)?;
    let constants = candidates.into_iter().enumerate().filter_map(|(index, candidate)| {
        let Macro { name, location, .. } = candidate;
        Some(Constant { name, value: values.remove(&index)?, is_bound: false, location })
    });
    api.constants = constants.collect();
    Ok(())
}

/// The macro, and whether it takes arguments.
fn definition(entity: Entity, texts: &mut HashMap<PathBuf, Vec<u8>>) -> Option<(Macro, bool)> {
    let (name, location) = (entity.get_name()?, location(&entity));
    let text = texts.entry(location.file.clone());
    let text = text.or_insert_with_key(|file| std::fs::read(file).unwrap_or_default());
    let takes_arguments = text.get(extent(&entity)?.start + name.len()) == Some(&b'(');
    let tokens = entity.get_range()?.tokenize().into_iter().skip(1);
    // Read from the file, because the `clang` crate panics on a token that is not UTF-8.
    let mut tokens = tokens.filter(|token| token.get_kind() != TokenKind::Comment).map(|token| {
        let range = token.get_range();
        let [start, end] =
            [range.get_start(), range.get_end()].map(|it| it.get_file_location().offset);
        let bytes = text.get(start as usize..end as usize).unwrap_or_default();
        String::from_utf8_lossy(bytes).replace("\\\r\n", "").replace("\\\n", "")
    });
    let mut parameters = Vec::new();
    if takes_arguments {
        let listed = tokens.by_ref().skip(1).take_while(|token| token != ")");
        parameters.extend(listed.filter(|token| token != ","));
    }
    Some((Macro { name, parameters, body: tokens.collect(), location }, takes_arguments))
}

/// Anything else could derail the parse of the probes after it.
fn may_be_expression(body: &[String]) -> bool {
    let count = |token: &str| body.iter().filter(|it| *it == token).count();
    let is_balanced = count("(") == count(")") && count("[") == count("]");
    let unfit = ["{", "}", ";", "_Pragma", "__LINE__", "__FILE__", "__DATE__", "__TIME__"];
    !body.is_empty() && is_balanced && unfit.iter().all(|token| count(token) == 0)
}

/// Initialises a variable with each candidate, and gives the values by the candidate's index.
fn evaluate(
    candidates: &[Macro],
    prelude: &str,
    parser: &Parser,
) -> Result<HashMap<usize, ConstantValue>> {
    let mut text = prelude.to_owned();
    for (index, Macro { name, .. }) in candidates.iter().enumerate() {
        writeln!(text, "static __auto_type {PROBE_PREFIX}{index} = {name};")?;
    }
    let unit = parser.parse(&text)?;
    let errors =
        unit.get_diagnostics().into_iter().filter(|it| it.get_severity() >= Severity::Error);
    let bad_lines: BTreeSet<u32> =
        errors.map(|it| it.get_location().get_expansion_location().line).collect();
    let probes = unit.get_entity().get_children().into_iter();
    let values = probes.filter(|it| it.get_kind() == EntityKind::VarDecl).filter_map(|probe| {
        let index = probe.get_name()?.strip_prefix(PROBE_PREFIX)?.parse().ok()?;
        let initialiser =
            probe.get_children().pop().filter(|_| !bad_lines.contains(&location(&probe).line))?;
        Some((index, value(initialiser)?))
    });
    Ok(values.collect())
}

fn value(expression: Entity) -> Option<ConstantValue> {
    match expression.evaluate() {
        Some(EvaluationResult::SignedInteger(value)) => Some(ConstantValue::Int(value)),
        Some(EvaluationResult::UnsignedInteger(bits)) => Some(ConstantValue::Int(bits as i64)),
        // JSON has no infinity.
        Some(EvaluationResult::Float(it)) => it.is_finite().then_some(ConstantValue::Float(it)),
        Some(EvaluationResult::String(text)) => text.into_string().ok().map(ConstantValue::Text),
        _ => unevaluated(expression),
    }
}

fn unevaluated(expression: Entity) -> Option<ConstantValue> {
    match expression.get_kind() {
        EntityKind::DeclRefExpr => expression.get_name().map(ConstantValue::Address),
        EntityKind::StringLiteral => {
            serde_json::from_str(&expression.get_name()?).ok().map(ConstantValue::Text)
        }
        // What is left is an address, under casts, brackets and `&`.
        EntityKind::ParenExpr
        | EntityKind::CStyleCastExpr
        | EntityKind::UnexposedExpr
        | EntityKind::UnaryOperator => value(expression.get_children().pop()?),
        _ => None,
    }
}
