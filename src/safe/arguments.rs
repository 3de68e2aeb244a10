//! An expression for each argument of a call, and the parameters of the step that it draws on.

use heck::ToSnakeCase;
use itertools::Itertools;

use super::types::Ty;

#[derive(Clone)]
pub struct Parameter {
    pub name: String,
    pub ty: Ty,
    /// If it is borrowed, whether mutably.
    pub borrow: Option<bool>,
}

pub struct Arguments<'a> {
    /// The crate's types of which some call gives a value.
    pub made: &'a [Ty],
    pub parameters: Vec<Parameter>,
}

/// An error is the reason why there can be no such argument.
type Expression = Result<String, String>;

impl Parameter {
    pub fn declaration(&self, is_kept: bool) -> String {
        let source = format!("{}<{}>", if self.ty.is_own() { "Object" } else { "Data" }, self.ty);
        let Some(is_mutable) = self.borrow else { return format!("{}: {source}", self.name) };
        format!(
            "{}: {}{}<{source}>",
            self.name,
            if is_kept { "Kept" } else { "Lent" },
            if is_mutable { "Mut" } else { "" }
        )
    }
}

impl Arguments<'_> {
    fn parameter(&mut self, hint: &str, ty: &Ty, borrow: Option<bool>) -> Expression {
        if ty.is_own() && !self.made.contains(ty) {
            return Err(format!("no safe call gives a `{ty:#}`"));
        }
        let hint = match hint.trim_start_matches("r#").to_snake_case() {
            hint if hint == "self" => "this".into(),
            hint if hint.is_ascii()
                && syn::parse_str::<syn::Ident>(&hint).is_ok()
                && !["seen", "given", "it"].contains(&hint.as_str()) =>
            {
                hint
            }
            _ => "value".into(),
        };
        let name = crate::code::free_name(&hint, "", |name| {
            self.parameters.iter().all(|it| it.name != *name)
        });
        self.parameters.push(Parameter { name: name.clone(), ty: ty.clone(), borrow });
        Ok(name)
    }

    pub fn value(&mut self, hint: &str, ty: &Ty) -> Expression {
        match (ty, ty.std()) {
            _ if ty.is_data() || ty.is_own() => self.parameter(hint, ty, None),
            (&Ty::Ref { is_mutable, is_static, ref to }, _) => {
                self.reference(hint, to, is_mutable, is_static)
            }
            (Ty::Tuple(parts), _) => {
                let parts: Vec<_> = parts.iter().map(|it| self.value(hint, it)).try_collect()?;
                Ok(format!("({}{})", parts.join(", "), if parts.len() == 1 { "," } else { "" }))
            }
            (Ty::Pointer { is_mutable }, _) => {
                Ok(format!("std::ptr::null{}()", if *is_mutable { "_mut" } else { "" }))
            }
            (Ty::Closure(inputs, output), _) => self.closure(inputs, output),
            (Ty::Alias(_), _) => Ok(self.value(hint, &Ty::plain("i64"))? + " as _"),
            (Ty::Parameter(name), _) => Err(format!("no type is obvious for `{name}`")),
            (_, Some(("Option", [inner]))) => {
                let count = self.parameters.len();
                let Ok(value) = self.value(hint, inner) else {
                    self.parameters.truncate(count);
                    return Ok("None".into());
                };
                let flag = self.value(&format!("has_{hint}"), &Ty::plain("bool"))?;
                Ok(format!("if {flag} {{ Some({value}) }} else {{ None }}"))
            }
            (_, Some(("Result", [inner, ..]))) => Ok(format!("Ok({})", self.value(hint, inner)?)),
            (_, Some(("Vec", [element]))) => Ok(format!("vec![{}]", self.value(hint, element)?)),
            (_, Some(("IntoIter", [item]))) => {
                Ok(self.value(hint, &item.clone().vector())? + ".into_iter()")
            }
            (_, Some(("Cow", [inner]))) => Ok(format!(
                "std::borrow::Cow::Borrowed({})",
                self.reference(hint, inner, false, false)?
            )),
            (_, Some(("Box" | "Rc" | "Arc", [inner]))) if inner.owner().is_some() => {
                Ok(self.reference(hint, inner, false, false)? + ".into()")
            }
            (Ty::Std(path, _), Some(("Box" | "Rc" | "Arc" | "BufReader", [inner]))) => {
                Ok(format!("{path}::new({})", self.value(hint, inner)?))
            }
            (_, Some(("Range", [end]))) => {
                Ok(format!("{}..{}", self.value("start", end)?, self.value("end", end)?))
            }
            (_, Some(("SeekFrom", []))) => {
                Ok(format!("std::io::SeekFrom::Start({})", self.value(hint, &Ty::plain("u64"))?))
            }
            (_, Some(("MaybeUninit", _))) => Ok("std::mem::MaybeUninit::uninit()".into()),
            _ => Ok("Default::default()".into()),
        }
    }

    fn reference(&mut self, hint: &str, to: &Ty, is_mutable: bool, is_static: bool) -> Expression {
        let (owner, view) = match to.owner() {
            Some((owner, name)) => {
                (owner, format!(".as_{}{name}()", if is_mutable { "mut_" } else { "" }))
            }
            None => (to.clone(), String::new()),
        };
        // The crate may put it in a static, so it must never be freed.
        if is_static && owner.is_data() {
            return Ok(format!("Box::leak(Box::new({})){view}", self.value(hint, &owner)?));
        }
        if owner.is_data() || owner.is_own() {
            return Ok(self.parameter(hint, &owner, Some(is_mutable))? + &view);
        }
        if let Some(("Vec", [element])) = owner.std().filter(|_| is_mutable)
            && let Some(("MaybeUninit", [inner])) =
                element.std().filter(|it| it.1.iter().all(Ty::is_data))
        {
            return Ok(self.parameter(hint, &inner.clone().vector(), Some(true))?
                + ".spare_capacity_mut()");
        }
        let value = self.value(hint, &owner)?;
        Ok(if view.is_empty() {
            format!("&{}{value}", if is_mutable { "mut " } else { "" })
        } else {
            value + &view
        })
    }

    /// It reads what it has captured and what it is given, and may panic.
    fn closure(&mut self, inputs: &[Ty], output: &Ty) -> Expression {
        let captured = self.parameter("captured", &Ty::bytes(), Some(false))?;
        let panics = self.value("panics", &Ty::plain("bool"))?;
        let (mut names, mut reads) = (Vec::new(), "seen.clone()".to_owned());
        for input in inputs {
            let is_readable =
                matches!(input, Ty::Ref { to, .. } if to.owner().is_some_and(|it| it.0.is_data()));
            let name = if is_readable { format!("given{}", names.len()) } else { "_".into() };
            reads.extend(is_readable.then(|| format!(", {name}.to_owned()")));
            names.push(if input.has_name() { format!("{name}: {input:#}") } else { name });
        }
        let (names, answer) = (names.join(", "), self.answer(output)?);
        let answer = if answer == "()" { String::new() } else { answer + " " };
        Ok(format!(
            "{{ let seen = {captured}; move |{names}| {{ std::hint::black_box(({reads},)); assert!(!{panics}); {answer}}} }}"
        ))
    }

    fn answer(&mut self, ty: &Ty) -> Expression {
        match ty.std() {
            _ if *ty == Ty::Tuple(Vec::new()) => Ok("()".into()),
            _ if ty.is_number() => self.value("answer", ty),
            _ if ty.is_data() => Ok(self.value("answer", ty)? + ".clone()"),
            Some(("Result", [inner, ..])) => Ok(format!("Ok({})", self.answer(inner)?)),
            Some(("Option", [inner])) if inner.is_data() => {
                Ok(format!("Some({})", self.answer(inner)?))
            }
            _ => Ok("Default::default()".into()),
        }
    }
}
