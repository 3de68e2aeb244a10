//! Chooses types for a function's type parameters. These are only likely ones; rustc has the last word.

use itertools::Itertools;

use super::catalog::{Catalog, Function};
use super::types::{Bindings, Bound, Ty};

/// For one parameter, and for one function.
const MOST_CHOICES: usize = 3;
const MOST_COMBINATIONS: usize = 6;
/// How many blanket implementations deep a type is looked for.
const DEEPEST: usize = 2;

pub struct Chooser<'a> {
    pub catalog: &'a Catalog,
    /// The crate's types of which some call gives a value.
    pub made: &'a [Ty],
}

impl Chooser<'_> {
    pub fn bindings(&self, function: &Function) -> Vec<Bindings> {
        let inputs = function.inputs.iter().flat_map(|it| it.1.walk());
        self.complete(inputs.filter(|it| it.is_own()).collect(), &function.generics, 0)
    }

    /// A parameter of one of the `objects` is what a made one has there. The others follow from their bounds.
    fn complete(
        &self,
        objects: Vec<&Ty>,
        generics: &[(String, Vec<Bound>)],
        depth: usize,
    ) -> Vec<Bindings> {
        let mut all = vec![Bindings::new()];
        let mut widen = |choices: &dyn Fn(&Bindings) -> Vec<Bindings>| {
            let wider = all
                .iter()
                .flat_map(|known| choices(known).into_iter().map(|more| joined(known, more)));
            all = wider.take(MOST_COMBINATIONS).collect();
        };
        for object in objects.into_iter().filter(|it| it.parameters().next().is_some()) {
            widen(&|known| {
                self.made.iter().filter_map(|it| object.with(known).matching(it)).collect()
            });
        }
        for (name, bounds) in generics {
            widen(&|known| match known.contains_key(name) {
                true => vec![Bindings::new()],
                false => self
                    .choices(bounds, depth)
                    .into_iter()
                    .take(MOST_CHOICES)
                    .map(|it| Bindings::from([(name.clone(), it.with(known))]))
                    .collect(),
            });
        }
        all
    }

    fn choices(&self, bounds: &[Bound], depth: usize) -> Vec<Ty> {
        let for_bound = |bound: &Bound| match bound {
            Bound::Closure(closure) => Some(vec![closure.clone()]),
            Bound::Own(name) => Some(self.implementors(name, depth)),
            Bound::Other(name, argument) => match (name.as_str(), argument.clone()) {
                ("Read" | "BufRead" | "Write" | "Seek", _) => {
                    Some(vec![Ty::cursor(), Ty::plain("String")])
                }
                ("AsRef" | "Borrow", Some(ty)) if ty.owner().is_some() => {
                    Some(vec![ty.reference()])
                }
                ("AsRef" | "AsMut" | "Borrow" | "Into" | "TryInto", Some(ty)) => {
                    Some(vec![ty.owner().map_or(ty, |it| it.0)])
                }
                ("IntoIterator", Some(item)) => Some(vec![item.vector()]),
                ("Iterator" | "ExactSizeIterator", Some(item)) => {
                    Some(vec![Ty::Std("std::vec::IntoIter".into(), vec![item])])
                }
                _ => None,
            },
        };
        bounds
            .iter()
            .find_map(for_bound)
            .unwrap_or_else(|| vec![Ty::bytes(), Ty::plain("String"), Ty::plain("u32")])
    }

    fn implementors(&self, of_trait: &str, depth: usize) -> Vec<Ty> {
        let all = self
            .catalog
            .implementors
            .iter()
            .filter(|it| it.of_trait == of_trait && depth < DEEPEST);
        let instances = all.map(|it| {
            let objects = it.ty.walk().into_iter().filter(|it| it.is_own()).collect();
            Vec::from_iter(
                self.complete(objects, &it.generics, depth + 1)
                    .iter()
                    .map(|bindings| it.ty.with(bindings)),
            )
        });
        // One instance of each implementation comes before the second of any.
        let ranked = instances
            .flat_map(|it| it.into_iter().enumerate())
            .sorted_by_key(|(rank, ty)| (*rank, ty.is_own() && !self.made.contains(ty)));
        ranked.map(|it| it.1).collect()
    }
}

/// A choice may be in terms of a parameter that is only chosen later.
fn joined(known: &Bindings, more: Bindings) -> Bindings {
    let earlier = Vec::from_iter(known.iter().map(|(name, ty)| (name.clone(), ty.with(&more))));
    earlier.into_iter().chain(more).collect()
}
