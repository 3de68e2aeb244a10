//! Objects that are named by a number, such as a descriptor or a session id, and live in a table of the library's.
//!
//! Their type becomes that of a handle, with its spelling kept. The generated C puts a serial above the
//! number's 32 bits, so a harness holds a word that is not null and that no other object has had.

use itertools::Itertools;

use crate::api::{Api, Function, Kind, Parameter, Type};
use crate::facts::{self, Facts, Holders, Use};
use crate::vocabulary::{Name, hint};

/// The parameter of a function that ends such an object.
struct Id {
    /// Its typedef, or else its name.
    name: String,
    ty: Type,
    is_typedef: bool,
}

impl Id {
    fn closed_by(function: &Function, facts: &Facts) -> Option<Self> {
        let [Parameter { name, ty, .. }] = &function.signature.parameters[..] else { return None };
        let code = &facts.functions[facts.index_of(&function.symbol)?];
        let typedef = ty.aliases.first().filter(|it| !it.contains("int32"));
        let name = typedef.unwrap_or(name).clone();
        let closes = Name::new(&function.name).says(hint::DESTRUCTOR)
            && function.has_symbol_in_c()
            && code.ownership.frees_inside.has(Holders::GLOBAL)
            && !code.parameters.first()?.usage.ever(Use::DESCRIPTOR);
        let is_number = matches!(ty.kind, Kind::Int { .. }) && ty.size == Some(4);
        (closes && is_number && !name.is_empty()).then(|| Self {
            name,
            ty: ty.clone(),
            is_typedef: typedef.is_some(),
        })
    }

    fn is(&self, parameter: &Parameter) -> bool {
        let is_its_name = |word: &str| {
            let rest = word.strip_prefix("new").or(word.strip_prefix("old"));
            rest.unwrap_or(word) == self.name
        };
        parameter.ty.spelling == self.ty.spelling
            && (self.is_typedef
                || parameter.name == self.name
                || Name::new(&parameter.name).words().last().is_some_and(is_its_name))
    }

    /// One that takes two, as `dup2` does, gives back one of those.
    fn is_made_by(&self, function: &Function, code: &facts::Function) -> bool {
        let name = Name::new(&function.name);
        function.signature.result.spelling == self.ty.spelling
            && (name.says(hint::INITIALISER) || name.says(hint::COPIES))
            && function.signature.parameters.iter().filter(|it| self.is(it)).count() < 2
            && code.ownership.changes.has(Holders::GLOBAL)
            && !code.gives_status
    }

    fn handle(&self) -> Type {
        let pointer = Type::pointer_to(super::paper::c_type(None));
        Type { aliases: vec![self.name.clone()], spelling: self.ty.spelling.clone(), ..pointer }
    }
}

pub fn declare(api: &mut Api, facts: &mut Facts) {
    let closers =
        api.functions.iter().filter_map(|it| Some((Id::closed_by(it, facts)?, it.name.clone())));
    let closers = closers.into_group_map_by(|(id, _)| id.name.clone());
    for (_, closers) in closers.into_iter().sorted_by(|one, other| one.0.cmp(&other.0)) {
        // A bare `id` of several tables cannot be told apart.
        if let [(id, closer), others @ ..] = &closers[..]
            && (id.is_typedef || others.is_empty())
        {
            retype(id, closer, api, facts);
        }
    }
}

/// Changes the signatures, and the facts to what they would be for a pointer.
fn retype(id: &Id, closer: &str, api: &mut Api, facts: &mut Facts) {
    let code_of = |function: &Function, facts: &Facts| {
        let index = facts.index_of(&function.symbol).filter(|_| function.has_symbol_in_c())?;
        let is_aligned = function.signature.types().all(|it| it.record().is_none());
        is_aligned.then_some(index)
    };
    let mut makers = api.functions.iter().filter_map(|function| {
        let code = &facts.functions[code_of(function, facts)?];
        id.is_made_by(function, code).then_some((function, code))
    });
    let Some((_, first)) =
        makers.find(|(it, _)| !it.signature.parameters.iter().any(|it| id.is(it)))
    else {
        return;
    };
    let fails_with_zero = first.constant_results.iter().min() == Some(&0);
    api.ids.insert(id.name.clone(), i32::from(fails_with_zero));
    for function in &mut api.functions {
        let Some(index) = code_of(function, facts) else { continue };
        let code = &mut facts.functions[index];
        if id.is_made_by(function, code) {
            function.signature.result = id.handle();
            code.ownership.fresh_in.add(Holders::RESULT, true);
        }
        let changes = code.ownership.changes.has(Holders::GLOBAL);
        let parameters = function.signature.parameters.iter_mut().zip(&mut code.parameters);
        for (at, (parameter, known)) in parameters.enumerate().filter(|(_, (it, _))| id.is(it)) {
            parameter.ty = id.handle();
            let freed = if function.name == closer { Use::FREED } else { Use::empty() };
            known.usage = facts::Usage { now: Use::STRUCTURED | freed, ..Default::default() };
            known.is_required = true;
            code.ownership.changes.add(at, changes && at < Holders::RESULT);
        }
    }
}
