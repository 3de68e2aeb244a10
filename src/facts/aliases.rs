//! The other names under which a unit exports what it defines.

use inkwell::llvm_sys::LLVMLinkage;
use inkwell::llvm_sys::core::*;
use inkwell::module::Module;

use crate::pattern::pattern;

/// Each alias and each default version of a symbol, with the name of its definition.
pub fn of(module: &Module) -> Vec<(String, String)> {
    // SAFETY: every handle comes from the module, and LLVM gives the length of each text.
    unsafe {
        let text = |read: &dyn Fn(*mut usize) -> *const std::ffi::c_char| {
            let mut length = 0;
            let start = read(&mut length);
            let bytes =
                if length == 0 { &[] } else { std::slice::from_raw_parts(start.cast(), length) };
            String::from_utf8_lossy(bytes).into_owned()
        };
        let name = |value| text(&|length| LLVMGetValueName2(value, length));
        let assembly = text(&|length| LLVMGetModuleInlineAsm(module.as_mut_ptr(), length));
        let versions = pattern!(r"\.symver\s+(\w+)\s*,\s*(\w+)@@").captures_iter(&assembly);
        let mut found = Vec::from_iter(versions.map(|it| (it[2].to_owned(), it[1].to_owned())));
        let mut alias = LLVMGetFirstGlobalAlias(module.as_mut_ptr());
        while !alias.is_null() {
            if LLVMGetLinkage(alias) != LLVMLinkage::LLVMInternalLinkage {
                found.push((name(alias), name(LLVMAliasGetAliasee(alias))));
            }
            alias = LLVMGetNextGlobalAlias(alias);
        }
        found
    }
}
