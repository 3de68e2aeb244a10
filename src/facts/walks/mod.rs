//! What the library's tests, examples and tools do with it: for each of their functions, the calls along one path.
//! The code is only read, never run.

mod path;
mod walker;

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;
use itertools::Itertools;

use super::ir::{Body, Program};
use super::{Accesses, Facts, MemberName, bitcode};
use crate::capture::Unit;
use crate::toolchain::Toolchain;

#[derive(Debug)]
pub struct Walk {
    pub source: PathBuf,
    pub calls: Vec<Call>,
    /// What its file stores in members of structs, on any path. One walk of each file has that.
    pub stored: BTreeMap<MemberName, Vec<Option<i64>>>,
}

#[derive(Debug)]
pub struct Call {
    pub symbol: String,
    pub arguments: Vec<Value>,
    /// What each argument points to.
    pub pointees: Vec<Value>,
    /// For each argument, the constants in the struct that it points to, by offset.
    pub members: Vec<BTreeMap<u64, i64>>,
    pub result: Value,
    /// The loops that it is in, outermost first. A number stands for one loop within a walk.
    pub loops: Vec<usize>,
    /// It is made only if one of the consumer's own options says so.
    pub is_optional: bool,
    /// What the consumer wants of the result before it goes on.
    pub check: Option<Check>,
}

impl Call {
    /// Drops the arguments that only the calling convention adds for structs by value.
    fn arrange_as_declared(&mut self, library: &Facts) {
        let Some(function) = library.index_of(&self.symbol) else { return };
        let parameters = library.functions[function].parameters.iter().take(self.arguments.len());
        for at in parameters.positions(|it| !it.is_declared()).rev() {
            let _ = (self.arguments.remove(at), self.pointees.remove(at), self.members.remove(at));
        }
    }

    pub fn member(&self, argument: usize, offset: u64) -> Option<i64> {
        self.members.get(argument)?.get(&offset).copied()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Int(i64),
    /// One of these literals.
    Text(Rc<[Vec<u8>]>),
    /// An offset from something that we can only tell apart from other things.
    Unknown(usize, i64),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Check {
    Is(i64),
    IsNot(i64),
    NotNegative,
}

/// `public` are the symbols whose calls count.
pub fn gather(
    consumers: &[Unit],
    public: &HashSet<&str>,
    library: &Facts,
    toolchain: &Toolchain,
) -> Result<Vec<Walk>> {
    let own: HashSet<&str> = library.functions.iter().map(|it| it.name.as_str()).collect();
    let mut walks = Vec::new();
    bitcode::read_each(consumers, toolchain, |unit, program| {
        let paths = path::paths(program, public);
        // A unit test may include the library's source.
        let has_library = (program.symbols.iter()).any(|it| {
            it.body.is_some() && library.index_of(&it.name).is_some() && public.contains(&*it.name)
        });
        let is_the_librarys = |body: &usize| {
            let name = program.symbols[program.bodies[*body].symbol].name.as_str();
            public.contains(name) || (has_library && own.contains(name))
        };
        let walk = |calls, stored| Walk { source: unit.source.clone(), calls, stored };
        for root in roots(program).filter(|body| !is_the_librarys(body)) {
            let mut calls = walker::walk(program, public, &paths, root);
            calls.iter_mut().for_each(|it| it.arrange_as_declared(library));
            walks.extend((!calls.is_empty()).then(|| walk(calls, BTreeMap::new())));
        }
        let bodies = (0..program.bodies.len()).filter(|body| !is_the_librarys(body));
        let stored = Accesses::of(program, bodies.map(|it| &program.bodies[it])).stored;
        walks.extend((!stored.is_empty()).then(|| walk(Vec::new(), stored)));
    })?;
    Ok(walks)
}

/// `main`, the functions that it calls, since a path through it takes only some, and those that nothing calls.
fn roots(program: &Program) -> impl Iterator<Item = usize> {
    let is_main = |symbol: usize| program.symbols[symbol].name == "main";
    let called_by = |main: bool| -> HashSet<usize> {
        let callers = program.bodies.iter().filter(|body| is_main(body.symbol) == main);
        callers.flat_map(Body::direct_callees).collect()
    };
    let (by_main, by_others) = (called_by(true), called_by(false));
    (0..program.bodies.len()).filter(move |body| {
        let symbol = &program.bodies[*body].symbol;
        by_main.contains(symbol) || !by_others.contains(symbol)
    })
}
