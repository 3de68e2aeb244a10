//! One call of a function with chosen types, as a line of the harness.

use itertools::Itertools;

use super::arguments::{Arguments, Parameter};
use super::catalog::{Form, Function};
use super::types::{Bindings, Ty};

/// With more borrowed arguments than this, not every mix of lent and kept is tried.
const MOST_MIXED: usize = 4;
/// A type that wraps itself could otherwise grow for ever.
const LARGEST_TYPE: usize = 8;

#[derive(Clone)]
pub struct Step {
    pub parameters: Vec<Parameter>,
    pub gives: Vec<Ty>,
    shape: String,
    call: String,
}

impl Step {
    /// An error is the reason why there is none.
    pub fn new(function: &Function, bindings: &Bindings, made: &[Ty]) -> Result<Self, String> {
        let mut arguments = Arguments { made, parameters: Vec::new() };
        let values: Vec<_> = function
            .inputs
            .iter()
            .map(|(name, ty)| arguments.value(name, &ty.with(bindings)))
            .try_collect()?;
        let call = call(function, bindings, &values)?;
        let mut step = Self {
            parameters: arguments.parameters,
            gives: Vec::new(),
            shape: String::new(),
            call,
        };
        let (mut output, receiver) =
            (function.output.with(bindings), function.inputs.first().map(|it| it.1.with(bindings)));
        if let Some((first, adapter)) = first_item(&output) {
            (output, step.call) = (first, step.call + &adapter);
        }
        step.shape = step.shape_of(&output, receiver.as_ref());
        Ok(step)
    }

    /// Its text after its name. They come in the order to try them: the fewer arguments are kept, the more can go wrong.
    pub fn variants(&self) -> Vec<String> {
        let borrowed = self.parameters.iter().positions(|it| it.borrow.is_some()).collect_vec();
        let mixes = borrowed.iter().copied().powerset();
        let mixes = mixes.take(1 << MOST_MIXED).chain([borrowed.clone()]).dedup();
        let line = |kept: Vec<usize>| {
            let parameters = self
                .parameters
                .iter()
                .enumerate()
                .map(|(at, it)| it.declaration(kept.contains(&at)));
            format!("({}) -> {} = {}", parameters.format(", "), self.shape, self.call)
        };
        mixes.map(line).collect()
    }

    fn shape_of(&mut self, ty: &Ty, receiver: Option<&Ty>) -> String {
        let is_object = |it: &Ty| it.is_own() && it.has_name() && it.walk().len() <= LARGEST_TYPE;
        let mut object = |shape: &str, ty: &Ty| {
            self.gives.push(ty.clone());
            format!("{shape}<{ty}>")
        };
        let (name, parts) = match (ty, ty.std()) {
            _ if is_object(ty) => return object("Object", ty),
            // A builder's setter gives the builder back.
            (Ty::Ref { is_mutable: true, .. }, _) if Some(ty) == receiver => {
                return "Ignored".into();
            }
            (Ty::Ref { is_mutable, to, .. }, _) if is_object(to) => {
                return object(if *is_mutable { "Unique" } else { "Shared" }, to);
            }
            _ if *ty == Ty::cursor() => return "Output".into(),
            _ if is_worth_reading(ty) => return "Read".into(),
            (_, Some((name @ ("Option" | "Result"), parts))) => (name, parts),
            (Ty::Tuple(parts), _) if (2..=3).contains(&parts.len()) => ("", &parts[..]),
            _ => return "Ignored".into(),
        };
        let shapes = parts.iter().map(|it| self.shape_of(it, receiver)).collect_vec();
        match name {
            _ if shapes.iter().all(|it| it == "Ignored") => "Ignored".into(),
            "" => format!("({})", shapes.join(", ")),
            _ => format!("{name}<{}>", shapes.join(", ")),
        }
    }
}

/// It points to something, and the runtime can read all of it through `Hash`.
fn is_worth_reading(ty: &Ty) -> bool {
    const POINTERS: &str = "str String Vec Box Cow CStr CString Path PathBuf OsStr OsString";
    let points = |it: &&Ty| {
        matches!(it, Ty::Ref { .. })
            || it.std().is_some_and(|it| POINTERS.split(' ').contains(&it.0))
    };
    let is_hashed = |it: &&Ty| match it.std() {
        _ if points(it) => true,
        Some((name, _)) => {
            name == "Option"
                || it.is_number() && !["f32", "f64", "c_float", "c_double"].contains(&name)
        }
        None => matches!(it, Ty::Slice(_) | Ty::Array(..) | Ty::Tuple(_)),
    };
    ty.walk().iter().all(is_hashed) && ty.walk().iter().any(points)
}

/// For a list of objects or an opaque iterator, the type of its first item and the code that takes it.
fn first_item(ty: &Ty) -> Option<(Ty, String)> {
    let item = match (ty, ty.std()) {
        (Ty::Items(item), _) => (**item).clone(),
        (_, Some(("Vec", [item]))) if item.is_own() => item.clone(),
        (&Ty::Ref { is_mutable, ref to, .. }, _) => match &**to {
            Ty::Slice(item) if item.is_own() => {
                Ty::Ref { is_mutable, is_static: false, to: item.clone() }
            }
            _ => return None,
        },
        (_, Some((name @ ("Option" | "Result"), [inner, rest @ ..]))) => {
            let (first, adapter) = first_item(inner)?;
            return Some((
                Ty::Std(name.into(), [&[first], rest].concat()),
                format!(".map(|it| it{adapter})"),
            ));
        }
        _ => return None,
    };
    Some((Ty::Std("Option".into(), vec![item]), ".into_iter().next()".into()))
}

fn call(function: &Function, bindings: &Bindings, values: &[String]) -> Result<String, String> {
    let (list, path) = (values.join(", "), |ty: &Ty| ty.with(bindings).in_expression());
    Ok(match &function.form {
        Form::Later => return Err("it is `async`".into()),
        Form::Format(style) => format!("format!(\"{style}\", {list})"),
        Form::Value(owner, name) => {
            let arguments = if values.is_empty() { String::new() } else { format!("({list})") };
            format!("{}{name}{arguments}", owner.as_ref().map(path).unwrap_or_default())
        }
        Form::Literal(ty, variant) => {
            let fields = function
                .inputs
                .iter()
                .zip(values)
                .map(|((name, _), value)| format!("{name}: {value}"));
            format!("{}{variant} {{ {} }}", path(ty), fields.format(", "))
        }
        Form::Get(field) => format!("(&{list}.{field})"),
        Form::Set(field) => format!("{}.{field} = {}", values[0], values[1]),
        Form::Call { owner, of_trait, name, generics } => {
            let has_receiver = function.inputs.first().is_some_and(|it| it.0 == "self");
            let start = match (owner, of_trait) {
                (_, Some(Ty::Std(name, arguments))) if has_receiver && arguments.is_empty() => {
                    format!("{name}::")
                }
                (Some(owner), Some(of_trait)) => {
                    format!("<{:#} as {:#}>::", owner.with(bindings), of_trait.with(bindings))
                }
                (Some(owner), None) => path(owner) + "::",
                (None, _) => String::new(),
            };
            // A `None` or a closure says too little for rustc to infer a type from.
            let chosen = generics
                .iter()
                .map(|it| format!("{:#}", Ty::Parameter(it.clone()).with(bindings)))
                .collect_vec();
            let turbofish = if chosen.iter().all(|it| it == "_") {
                String::new()
            } else {
                format!("::<{}>", chosen.join(", "))
            };
            format!("{start}{name}{turbofish}({list})")
        }
    })
}
