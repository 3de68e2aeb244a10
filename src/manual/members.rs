//! The members of a struct that its comments allow to be null.

use std::ops::Range;
use std::rc::Rc;

use super::c_file::CFile;
use super::parameters;
use super::sentences::{self, Sentence};
use super::vocabulary::Vocabulary;
use crate::api::{Field, Function, Parameter, Record};
use crate::claims::{Claim, Constraint, Subject};
use crate::pattern::pattern;

/// Each such member's offset, with the claim that allows it.
pub fn optional(record: &Record, header: &CFile, words: &Vocabulary) -> Vec<(u64, Claim)> {
    let Some(first) = record.fields.first() else { return Vec::new() };
    // The rules for parameters read these comments too.
    let mut stand_in = Function::getter("", record, first, &first.ty);
    let parameter = |it: &Field| Parameter {
        name: it.name.clone(),
        ty: it.ty.clone(),
        declared_elements: None,
    };
    stand_in.signature.parameters = record.fields.iter().map(parameter).collect();

    let all_callbacks = pattern!(
        r"(?:^|[,;:(] ?)(?:any|each|all|every)(?: of)?(?: the| these)?(?: (?:callbacks?|handlers?|hooks?|functions?|members?|fields?|them))? (?:(?:may|can) be (?:left |set to )?null|(?:is|are) optional)(?:$|[;)]|, (?:and|in which))"
    );
    let mut claims = Vec::new();
    for sentence in sentences_about(record, header).unwrap_or_default() {
        claims.extend(parameters::claims(&stand_in, &sentence, words).into_iter().filter(|it| {
            it.constraint != Constraint::MayBeNull
                || it.rule == "if-null"
                || !sentence.is_conditional()
        }));
        if all_callbacks.is_match(&sentence.plain) {
            let callbacks = (0..).zip(&record.fields).filter(|(_, it)| it.ty.callback().is_some());
            claims.extend(callbacks.map(|(at, _)| {
                sentence.claim(Subject::Parameter(at), Constraint::MayBeNull, "all-optional")
            }));
        }
    }
    super::drop_contradictions(&mut claims);
    let place = |claim: Claim| match (claim.subject, &claim.constraint) {
        (Subject::Parameter(at), Constraint::MayBeNull) => {
            Some((record.fields[at].offset_bits / 8, claim))
        }
        _ => None,
    };
    claims.into_iter().filter_map(place).collect()
}

/// Those of the comment above the struct, and of each member's own.
fn sentences_about(record: &Record, header: &CFile) -> Option<Vec<Sentence>> {
    let head = header.start_of(record.location.line as usize);
    let body = header.braced(head)?;
    let names: Rc<[String]> = record.fields.iter().map(|it| it.name.clone()).collect();
    let read = |comment: &Range<usize>, topic| {
        sentences::split(&header.lines(comment), topic, &names, &header.shown)
    };
    let above = header.comments.spans_about(head..body.start).filter(|it| it.end <= head);
    let mut found = Vec::from_iter(above.flat_map(|it| read(it, Subject::Function)));
    for member in pattern!(r"[^\s;{}][^;{}]*").find_iter(&header.code[body.clone()]) {
        let declarator = pattern!(r"\([\w\s]*\*\s*(\w+)\s*\)|(\w+)\s*$").captures(member.as_str());
        let name = declarator.and_then(|it| it.get(1).or(it.get(2))).map(|it| it.as_str());
        let Some(at) = names.iter().position(|it| Some(it.as_str()) == name) else { continue };
        let extent = body.start + member.start()..body.start + member.end();
        // A remark among a callback's parameters is about one of those.
        let is_own = |it: &&Range<usize>| body.contains(&it.start) && !extent.contains(&it.start);
        let comments = header.comments.spans_about(extent.clone()).filter(is_own);
        found.extend(comments.flat_map(|it| read(it, Subject::Parameter(at))));
    }
    Some(found)
}
