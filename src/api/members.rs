//! Members of public structs that stand among the functions: methods, and pointers that are only read.
//!
//! Such a function takes the struct first. Its symbol is `record->member()` for a method, and `record->member` otherwise.

use super::{Field, Function, Parameter, Record, Signature, Type};

impl Function {
    /// The call of the function in `field`, whose first parameter is the struct.
    pub fn method(name: &str, record: &Record, field: &Field) -> Option<Self> {
        let mut signature = field.ty.callback()?.clone();
        let receiver = receiver_name(name);
        if signature.parameters.iter().all(|it| it.name != receiver) {
            signature.parameters.first_mut()?.name = receiver;
        }
        let getter = Self::getter(name, record, field, &field.ty);
        Some(Self { symbol: format!("{}()", getter.symbol), signature, is_inline: false, ..getter })
    }

    /// The value of `field`, in the struct that a `pointer` leads to.
    pub fn getter(name: &str, record: &Record, field: &Field, pointer: &Type) -> Self {
        let receiver =
            Parameter { name: receiver_name(name), ty: pointer.clone(), declared_elements: None };
        let (parameters, result) = (vec![receiver], field.ty.clone());
        Self {
            name: format!("{name}_{}", field.name.replace('.', "_")),
            symbol: format!("{name}->{}", field.name),
            signature: Signature { parameters, result, is_variadic: false },
            is_inline: true,
            definition: String::new(),
            is_deprecated: false,
            comment: String::new(),
            location: record.location.clone(),
            cxx: None,
        }
    }

    /// The struct and the member that it stands for.
    pub fn member(&self) -> Option<(&str, &str)> {
        self.symbol.trim_end_matches("()").split_once("->")
    }

    pub fn is_getter(&self) -> bool {
        self.member().is_some() && !self.is_method()
    }

    pub fn is_method(&self) -> bool {
        self.symbol.ends_with("()")
    }

    /// Its call as C.
    pub fn call_with(&self, arguments: &[String]) -> String {
        self.through_member(arguments)
            .unwrap_or_else(|| format!("{}({})", self.name, arguments.join(", ")))
    }

    /// The same, if it stands for a member.
    pub fn through_member(&self, arguments: &[String]) -> Option<String> {
        let ((_, member), receiver) = (self.member()?, arguments.first()?);
        let is_name = |text: &str| text.chars().all(|it| it.is_alphanumeric() || it == '_');
        let place = match receiver.strip_prefix('&').filter(|it| is_name(it)) {
            Some(variable) => format!("{variable}.{member}"),
            None if is_name(receiver) => format!("{receiver}->{member}"),
            None => format!("({receiver})->{member}"),
        };
        Some(if self.is_method() { format!("{place}({})", arguments.join(", ")) } else { place })
    }
}

/// The last telling word of the struct's name.
fn receiver_name(record: &str) -> String {
    let is_telling = |word: &&str| word.len() > 2 && word.starts_with(char::is_alphabetic);
    record.rsplit('_').find(is_telling).unwrap_or("self").to_lowercase()
}
