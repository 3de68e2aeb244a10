//! Writes a C type in Rust, for suggesting a fix.

use crate::api::{Kind, Type};

pub fn in_rust(ty: &Type) -> String {
    let bits = 8 * ty.size.unwrap_or(0);
    match &ty.kind {
        Kind::Int { .. } if ty.aliases.iter().any(|alias| alias == "size_t") => "usize".into(),
        Kind::Int { signed } if bits == 32 && ty.aliases.is_empty() => {
            if *signed { "c_int" } else { "c_uint" }.into()
        }
        Kind::Int { signed } => format!("{}{bits}", if *signed { 'i' } else { 'u' }),
        Kind::Enum(_) => format!("u{bits}"),
        Kind::Void => "()".into(),
        Kind::Bool => "bool".into(),
        Kind::Char => "c_char".into(),
        Kind::Float => format!("f{bits}"),
        Kind::Array(element, count) => format!("[{}; {}]", in_rust(element), count.unwrap_or(0)),
        Kind::Record(name) => name.clone(),
        Kind::Pointer(pointee) => {
            let mutability = if pointee.is_const { "const" } else { "mut" };
            match pointee.kind {
                Kind::Function(_) => format!("Option<{}>", in_rust(pointee)),
                Kind::Void => format!("*{mutability} c_void"),
                _ => format!("*{mutability} {}", in_rust(pointee)),
            }
        }
        Kind::Function(signature) => {
            let mut parameters: Vec<_> =
                signature.parameters.iter().map(|it| in_rust(&it.ty)).collect();
            parameters.extend(signature.is_variadic.then(|| "...".into()));
            let function = format!("unsafe extern \"C\" fn({})", parameters.join(", "));
            match signature.result.kind {
                Kind::Void => function,
                _ => format!("{function} -> {}", in_rust(&signature.result)),
            }
        }
        Kind::VaList | Kind::Unsupported => ty.spelling.clone(),
    }
}
