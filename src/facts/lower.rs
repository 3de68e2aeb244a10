//! Copies an LLVM module into our own form.
//!
//! This walks the module through LLVM's C interface, as inkwell's typed values cannot show constant
//! expressions or indices. Every handle comes from the module, which outlives the walk and is not changed.
#![allow(unsafe_op_in_unsafe_fn, reason = "the one safety argument is the one above")]

use std::collections::HashMap;
use std::ffi::CStr;

use inkwell::llvm_sys::LLVMTypeKind::*;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::{LLVMBasicBlockRef, LLVMTypeRef, LLVMValueRef};
use inkwell::llvm_sys::target::{
    LLVMABISizeOfType, LLVMElementAtOffset, LLVMGetModuleDataLayout, LLVMOffsetOfElement,
    LLVMTargetDataRef,
};
use inkwell::llvm_sys::{LLVMIntPredicate, LLVMLinkage, LLVMOpcode, LLVMValueKind};
use inkwell::module::Module;
use inkwell::values::AsValueRef;

use super::ir::*;
use crate::pattern::pattern;
use crate::vocabulary::cxx::is_standard;

pub fn lower(module: &Module, program: &mut Program) {
    // SAFETY: see the top of the file.
    unsafe {
        let layout = LLVMGetModuleDataLayout(module.as_mut_ptr());
        let (symbols, locals, blocks) = Default::default();
        let mut unit = Lowering { program, layout, symbols, locals, blocks };
        for global in module.get_globals() {
            unit.global(global.as_value_ref());
        }
        for function in module.get_functions().filter(|it| it.count_basic_blocks() > 0) {
            unit.function(function.as_value_ref());
        }
    }
}

fn likeness(name: &str, parameters: u32) -> Option<&'static str> {
    let found = pattern!(r"^[a-zA-Z]\w*_(free|[mzc]alloc|realloc)0?(_n)?$").captures(name)?;
    match (&found[1], parameters) {
        ("free", 1) => Some("free"),
        ("malloc" | "zalloc", 1) => Some("malloc"),
        ("realloc", 2) => Some("realloc"),
        ("calloc", 2) => Some("calloc"),
        ("malloc" | "zalloc", 2) if found.get(2).is_some() => Some("calloc"),
        _ => None,
    }
}

struct Lowering<'a> {
    program: &'a mut Program,
    layout: LLVMTargetDataRef,
    symbols: HashMap<LLVMValueRef, SymbolId>,
    locals: HashMap<LLVMValueRef, Operand>,
    blocks: HashMap<LLVMBasicBlockRef, BlockId>,
}

impl Lowering<'_> {
    unsafe fn symbol(&mut self, value: LLVMValueRef) -> SymbolId {
        if let Some(symbol) = self.symbols.get(&value) {
            return *symbol;
        }
        let (name, fresh) = (name_of(value), self.program.symbols.len());
        let symbol = if is_exported(value) {
            *self.program.exported.entry(name.clone()).or_insert(fresh)
        } else {
            fresh
        };
        if symbol == fresh {
            let is_function = !LLVMIsAFunction(value).is_null();
            let likeness = is_function.then(|| likeness(&name, LLVMCountParams(value))).flatten();
            self.program.symbols.push(Symbol { name, likeness, ..Symbol::default() });
        }
        self.program.symbols[symbol].is_defined |= LLVMIsDeclaration(value) == 0;
        self.symbols.insert(value, symbol);
        symbol
    }

    unsafe fn global(&mut self, global: LLVMValueRef) {
        let initial = LLVMGetInitializer(global);
        if !initial.is_null() {
            let symbol = self.symbol(global);
            self.program.symbols[symbol].is_constant = LLVMIsGlobalConstant(global) != 0;
            self.initial_value(symbol, initial, None);
            self.virtual_table(symbol, initial);
            self.program.symbols[symbol].numbers = self.numbers(initial, 0);
        }
    }

    /// The virtual functions at one position are taken for one member, whatever their class.
    unsafe fn virtual_table(&mut self, symbol: SymbolId, initial: LLVMValueRef) {
        let name = &self.program.symbols[symbol].name;
        if !name.starts_with("_ZTV") || is_standard(name) {
            return;
        }
        self.program.symbols[symbol].addresses.clear();
        for table in operands(initial) {
            let entries = operands(table).skip_while(|it| LLVMIsAFunction(*it).is_null());
            for (entry, offset) in entries.zip((0..).step_by(8)) {
                if let Operand::Function(target) = self.operand(entry) {
                    let field = self.virtual_field(offset);
                    self.program.symbols[symbol].addresses.push((Some(field), target));
                }
            }
        }
    }

    fn virtual_field(&mut self, offset: u64) -> FieldId {
        let fresh = self.program.fields.len();
        *self.program.fields.entry(("virtual table".into(), offset)).or_insert(fresh)
    }

    unsafe fn numbers(&self, value: LLVMValueRef, offset: i64) -> Vec<(i64, i64)> {
        if LLVMGetValueKind(value) != LLVMValueKind::LLVMConstantStructValueKind {
            return Vec::from_iter(integer(value).map(|number| (offset, number)));
        }
        let start = |index| LLVMOffsetOfElement(self.layout, LLVMTypeOf(value), index) as i64;
        operands(value)
            .zip(0..)
            .flat_map(|(it, index)| self.numbers(it, offset + start(index)))
            .collect()
    }

    unsafe fn initial_value(
        &mut self,
        symbol: SymbolId,
        value: LLVMValueRef,
        field: Option<FieldId>,
    ) {
        match LLVMGetValueKind(value) {
            LLVMValueKind::LLVMConstantDataArrayValueKind if LLVMIsConstantString(value) != 0 => {
                let mut length = 0;
                let start = LLVMGetAsString(value, &mut length);
                let text = std::slice::from_raw_parts(start.cast(), length);
                self.program.symbols[symbol].texts.push(text.to_vec());
            }
            LLVMValueKind::LLVMConstantArrayValueKind => {
                operands(value).for_each(|element| self.initial_value(symbol, element, field));
            }
            LLVMValueKind::LLVMConstantStructValueKind => {
                for (index, member) in operands(value).enumerate() {
                    let named = self.field(LLVMTypeOf(value), index as u32);
                    let known = self.program.symbols[symbol].addresses.len();
                    self.initial_value(symbol, member, named.or(field));
                    if named.is_none() && LLVMIsAConstantStruct(member).is_null() {
                        let layout = self.layout_of(LLVMTypeOf(value), index as u32);
                        let Program { symbols, unnamed_addresses, .. } = &mut *self.program;
                        let new = symbols[symbol].addresses[known..].iter();
                        unnamed_addresses.extend(new.map(|(_, target)| (layout, *target)));
                    }
                }
            }
            _ => {
                if let Operand::Function(target) | Operand::Global(target, _) = self.operand(value)
                {
                    self.program.symbols[symbol].addresses.push((field, target));
                }
            }
        }
    }

    unsafe fn function(&mut self, function: LLVMValueRef) {
        let symbol = self.symbol(function);
        if self.program.symbols[symbol].body.is_some() {
            return;
        }
        self.blocks.clear();
        let parameters = Vec::from_iter(chain(LLVMGetFirstParam(function), LLVMGetNextParam));
        let (mut values, mut blocks) = (Vec::new(), Vec::new());
        for block in chain(LLVMGetFirstBasicBlock(function), LLVMGetNextBasicBlock) {
            self.blocks.insert(block, blocks.len());
            let start = values.len();
            values.extend(chain(LLVMGetFirstInstruction(block), LLVMGetNextInstruction));
            blocks.push(start..values.len());
        }
        self.locals = parameters.iter().copied().zip((0..).map(Operand::Parameter)).collect();
        self.locals.extend(values.iter().copied().zip((0..).map(Operand::Value)));
        let body = Body {
            symbol,
            is_exported: is_exported(function),
            is_standard: is_standard(&self.program.symbols[symbol].name),
            parameter_names: parameters.iter().map(|parameter| name_of(*parameter)).collect(),
            prototype: self.prototype(function, &parameters),
            instructions: values.iter().map(|value| self.instruction(*value)).collect(),
            blocks,
        };
        self.program.symbols[symbol].body = Some(self.program.bodies.len());
        self.program.bodies.push(body);
    }

    unsafe fn prototype(
        &self,
        function: LLVMValueRef,
        parameters: &[LLVMValueRef],
    ) -> Option<Prototype> {
        let ty = LLVMGlobalGetValueType(function);
        let is_in_memory = |index| {
            let kinds = [c"byval", c"sret"]
                .map(|name| LLVMGetEnumAttributeKindForName(name.as_ptr(), name.count_bytes()));
            kinds.iter().any(|kind| !LLVMGetEnumAttributeAtIndex(function, index, *kind).is_null())
        };
        if LLVMIsFunctionVarArg(ty) != 0 || (1..=parameters.len() as u32).any(is_in_memory) {
            return None;
        }
        let result = match LLVMGetReturnType(ty) {
            void if LLVMGetTypeKind(void) == LLVMVoidTypeKind => None,
            result => Some(self.scalar(result)?),
        };
        let parameters = parameters.iter().map(|value| self.scalar(LLVMTypeOf(*value)));
        Some(Prototype { parameters: parameters.collect::<Option<_>>()?, result })
    }

    unsafe fn scalar(&self, ty: LLVMTypeRef) -> Option<Scalar> {
        match LLVMGetTypeKind(ty) {
            LLVMPointerTypeKind => Some(Scalar::Pointer),
            LLVMIntegerTypeKind if self.size(ty) <= 8 => Some(Scalar::Int { bytes: self.size(ty) }),
            LLVMFloatTypeKind | LLVMDoubleTypeKind => Some(Scalar::Float { bytes: self.size(ty) }),
            _ => None,
        }
    }

    unsafe fn instruction(&mut self, value: LLVMValueRef) -> Instruction {
        use LLVMOpcode::*;
        let ty = LLVMTypeOf(value);
        // A struct that comes in registers stands for the pointers in it.
        let is_pointer = LLVMGetTypeKind(ty) == LLVMPointerTypeKind || may_carry_pointer(ty);
        match LLVMGetInstructionOpcode(value) {
            LLVMAlloca => Instruction::Slot,
            LLVMGetElementPtr => self.offset(value),
            // Clang expands `va_arg` itself, and only this name tells of it.
            LLVMLoad if name_of(LLVMGetOperand(value, 0)).starts_with("vaarg.addr") => {
                Instruction::Variadic(self.scalar(ty))
            }
            LLVMLoad => {
                let is_pointer = is_pointer || is_union_in_register(value);
                Instruction::Load { address: self.nth(value, 0), size: self.size(ty), is_pointer }
            }
            LLVMStore => {
                let size = self.size(LLVMTypeOf(LLVMGetOperand(value, 0)));
                Instruction::Store { address: self.nth(value, 1), value: self.nth(value, 0), size }
            }
            LLVMCall => Instruction::Call {
                arguments: (0..LLVMGetNumArgOperands(value)).map(|n| self.nth(value, n)).collect(),
                callee: self.operand(LLVMGetCalledValue(value)),
                gives_pointer: is_pointer,
            },
            LLVMICmp => {
                let relation = match LLVMGetICmpPredicate(value) {
                    LLVMIntPredicate::LLVMIntEQ => Relation::Equal,
                    LLVMIntPredicate::LLVMIntNE => Relation::Unequal,
                    _ => Relation::Ordered,
                };
                let (left, right) = (self.nth(value, 0), self.nth(value, 1));
                Instruction::Compare { relation, left, right }
            }
            LLVMTrunc | LLVMZExt | LLVMSExt | LLVMPtrToInt | LLVMIntToPtr | LLVMBitCast
            | LLVMFreeze | LLVMExtractValue => Instruction::Convert(self.nth(value, 0)),
            LLVMSelect => Instruction::Merge([1, 2].map(|n| (self.nth(value, n), None)).into()),
            LLVMPHI => {
                let choice = |index| {
                    (self.nth(value, index), Some(self.blocks[&LLVMGetIncomingBlock(value, index)]))
                };
                Instruction::Merge((0..LLVMCountIncoming(value)).map(choice).collect())
            }
            LLVMRet if LLVMGetNumOperands(value) == 0 => Instruction::Return(Operand::Other),
            LLVMRet => Instruction::Return(self.nth(value, 0)),
            LLVMAdd => self.arithmetic(Operator::Add, value),
            LLVMSub => self.arithmetic(Operator::Subtract, value),
            LLVMUDiv | LLVMSDiv | LLVMURem | LLVMSRem => self.arithmetic(Operator::Divide, value),
            LLVMAnd => self.arithmetic(Operator::And, value),
            LLVMOr => self.arithmetic(Operator::Or, value),
            LLVMXor => self.arithmetic(Operator::Xor, value),
            LLVMMul | LLVMShl | LLVMLShr | LLVMAShr => self.arithmetic(Operator::Other, value),
            _ if LLVMIsATerminatorInst(value).is_null() => Instruction::Other,
            _ => self.terminator(value),
        }
    }

    unsafe fn arithmetic(&mut self, operator: Operator, value: LLVMValueRef) -> Instruction {
        Instruction::Arithmetic { operator, left: self.nth(value, 0), right: self.nth(value, 1) }
    }

    unsafe fn terminator(&mut self, value: LLVMValueRef) -> Instruction {
        let targets: Vec<_> = (0..LLVMGetNumSuccessors(value))
            .map(|index| self.blocks[&LLVMGetSuccessor(value, index)])
            .collect();
        match LLVMGetInstructionOpcode(value) {
            LLVMOpcode::LLVMBr if targets.len() == 2 => Instruction::Branch {
                condition: self.operand(LLVMGetCondition(value)),
                if_true: targets[0],
                if_false: targets[1],
            },
            LLVMOpcode::LLVMSwitch => {
                let case = |index| integer(case_value(value, index));
                let cases = (1..targets.len() as u32).filter_map(case).collect();
                Instruction::Switch { value: self.nth(value, 0), cases, targets }
            }
            _ => Instruction::Jump(targets),
        }
    }

    unsafe fn offset(&mut self, value: LLVMValueRef) -> Instruction {
        let mut ty = LLVMGetGEPSourceElementType(value);
        let within_array = LLVMGetTypeKind(ty) == LLVMArrayTypeKind;
        let (mut constant, mut index, mut field) = (0i64, None, None);
        for (depth, step) in operands(value).skip(1).enumerate() {
            if depth > 0 && LLVMGetTypeKind(ty) == LLVMStructTypeKind {
                let member = integer(step).unwrap_or(0) as u32;
                constant =
                    constant.wrapping_add(LLVMOffsetOfElement(self.layout, ty, member) as i64);
                field = self.field(ty, member);
                ty = LLVMStructGetTypeAtIndex(ty, member);
                continue;
            }
            if depth > 0 {
                ty = LLVMGetElementType(ty);
            }
            match integer(step) {
                Some(count) => {
                    constant = constant.wrapping_add(count.wrapping_mul(self.size(ty) as i64))
                }
                None => index = Some(self.operand(step)),
            }
        }
        // Only this name tells of a virtual call.
        if name_of(value).starts_with("vfn") {
            field = Some(self.virtual_field(constant as u64));
        }
        Instruction::Offset { base: self.nth(value, 0), constant, index, field, within_array }
    }

    unsafe fn nth(&mut self, value: LLVMValueRef, index: u32) -> Operand {
        self.operand(LLVMGetOperand(value, index))
    }

    unsafe fn operand(&mut self, value: LLVMValueRef) -> Operand {
        use LLVMValueKind::*;
        match LLVMGetValueKind(value) {
            LLVMInstructionValueKind | LLVMArgumentValueKind => self.locals[&value],
            LLVMConstantIntValueKind => integer(value).map_or(Operand::Other, Operand::Int),
            LLVMConstantPointerNullValueKind => Operand::Null,
            LLVMFunctionValueKind => Operand::Function(self.symbol(value)),
            LLVMGlobalAliasValueKind => self.nth(value, 0),
            LLVMGlobalVariableValueKind => self.inside_global(value, 0),
            LLVMConstantExprValueKind
                if LLVMGetConstOpcode(value) == LLVMOpcode::LLVMGetElementPtr =>
            {
                let base = LLVMGetOperand(value, 0);
                let is_global = !LLVMIsAGlobalVariable(base).is_null();
                match self.offset(value) {
                    Instruction::Offset { constant, .. } if is_global => {
                        self.inside_global(base, constant as u64)
                    }
                    _ => self.operand(base),
                }
            }
            _ => Operand::Other,
        }
    }

    unsafe fn inside_global(&mut self, global: LLVMValueRef, mut offset: u64) -> Operand {
        let (mut ty, mut field) = (LLVMGlobalGetValueType(global), None);
        while LLVMTypeIsSized(ty) != 0 && offset < self.size(ty) {
            match LLVMGetTypeKind(ty) {
                LLVMStructTypeKind => {
                    let member = LLVMElementAtOffset(self.layout, ty, offset);
                    offset -= LLVMOffsetOfElement(self.layout, ty, member);
                    field = self.field(ty, member);
                    ty = LLVMStructGetTypeAtIndex(ty, member);
                }
                LLVMArrayTypeKind => {
                    ty = LLVMGetElementType(ty);
                    offset %= self.size(ty).max(1);
                }
                _ => break,
            }
        }
        Operand::Global(self.symbol(global), field)
    }

    unsafe fn field(&mut self, record: LLVMTypeRef, member: u32) -> Option<FieldId> {
        let name = LLVMGetStructName(record);
        if name.is_null() {
            return None;
        }
        let name = CStr::from_ptr(name).to_string_lossy();
        let name = name.split_once('.').map_or(&*name, |(_, tag)| tag);
        let fresh = self.program.fields.len();
        let layout = self.layout_of(record, member);
        let field = *self.program.fields.entry((name.to_owned(), layout.1)).or_insert(fresh);
        self.program.fields_by_layout.entry(layout).or_default().insert(field);
        Some(field)
    }

    unsafe fn layout_of(&self, record: LLVMTypeRef, member: u32) -> Layout {
        (self.size(record), LLVMOffsetOfElement(self.layout, record, member))
    }

    unsafe fn size(&self, ty: LLVMTypeRef) -> u64 {
        if LLVMTypeIsSized(ty) != 0 { LLVMABISizeOfType(self.layout, ty) } else { 0 }
    }
}

#[cfg(feature = "llvm22")]
unsafe fn case_value(switch: LLVMValueRef, successor: u32) -> LLVMValueRef {
    LLVMGetSwitchCaseValue(switch, successor)
}

/// Before LLVM 22 the cases are operands, each before its block.
#[cfg(not(feature = "llvm22"))]
unsafe fn case_value(switch: LLVMValueRef, successor: u32) -> LLVMValueRef {
    LLVMGetOperand(switch, 2 * successor)
}

unsafe fn members(ty: LLVMTypeRef) -> impl Iterator<Item = LLVMTypeRef> {
    let is_bare_struct = LLVMGetTypeKind(ty) == LLVMStructTypeKind && LLVMIsLiteralStruct(ty) != 0;
    let count = if is_bare_struct { LLVMCountStructElementTypes(ty) } else { 0 };
    (0..count).map(move |index| LLVMStructGetTypeAtIndex(ty, index))
}

unsafe fn is_word(ty: LLVMTypeRef) -> bool {
    LLVMGetTypeKind(ty) == LLVMIntegerTypeKind && LLVMGetIntTypeWidth(ty) == 64
}

unsafe fn may_carry_pointer(ty: LLVMTypeRef) -> bool {
    members(ty).any(|it| LLVMGetTypeKind(it) == LLVMPointerTypeKind || is_word(it))
}

/// A union of a pointer and a number is passed as a number.
unsafe fn is_union_in_register(load: LLVMValueRef) -> bool {
    let address = LLVMGetOperand(load, 0);
    if !is_word(LLVMTypeOf(load)) || LLVMIsAGetElementPtrInst(address).is_null() {
        return false;
    }
    let pair = Vec::from_iter(members(LLVMGetGEPSourceElementType(address)));
    pair.len() == 2 && pair.iter().all(|it| LLVMGetTypeKind(*it) == LLVMIntegerTypeKind)
}

unsafe fn integer(value: LLVMValueRef) -> Option<i64> {
    let ty = LLVMTypeOf(value);
    if LLVMIsAConstantInt(value).is_null() || LLVMGetTypeKind(ty) != LLVMIntegerTypeKind {
        return None;
    }
    match LLVMGetIntTypeWidth(ty) {
        1 => Some(LLVMConstIntGetZExtValue(value) as i64),
        2..=64 => Some(LLVMConstIntGetSExtValue(value)),
        _ => None,
    }
}

unsafe fn is_exported(value: LLVMValueRef) -> bool {
    use LLVMLinkage::*;
    !matches!(LLVMGetLinkage(value), LLVMInternalLinkage | LLVMPrivateLinkage)
}

unsafe fn name_of(value: LLVMValueRef) -> String {
    let mut length = 0;
    let start = LLVMGetValueName2(value, &mut length);
    if length == 0 {
        return String::new();
    }
    let name = String::from_utf8_lossy(std::slice::from_raw_parts(start.cast(), length));
    // An `asm` label starts with \x01.
    name.trim_start_matches('\x01').to_owned()
}

unsafe fn operands(value: LLVMValueRef) -> impl Iterator<Item = LLVMValueRef> {
    (0..LLVMGetNumOperands(value) as u32).map(move |index| LLVMGetOperand(value, index))
}

/// Follows one of LLVM's null-terminated lists.
unsafe fn chain<T>(
    first: *mut T,
    next: unsafe extern "C" fn(*mut T) -> *mut T,
) -> impl Iterator<Item = *mut T> {
    let present = |item: *mut T| (!item.is_null()).then_some(item);
    std::iter::successors(present(first), move |item| present(next(*item)))
}
