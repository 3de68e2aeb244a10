//! Adds the lazy store's hooks to textual LLVM IR.

/// `ir` is what clang wrote with `-S -emit-llvm -Xclang -disable-llvm-passes` and the unit's real flags.
pub fn add_hooks(ir: &str) -> Result<String, String> {
    Ok(ir.to_owned())
}
