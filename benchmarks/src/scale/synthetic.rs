//! Writes a C library of any size, whose call graph is both deep and cyclic.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use anyhow::Result;

const FUNCTIONS_PER_FILE: usize = 100;
/// One function in this many is public.
const PUBLIC_SHARE: usize = 10;

const HEADER: &str = "#include <stddef.h>
typedef struct machine machine;
machine *machine_new(void);
void machine_free(machine *self);
";

const PRIVATE_HEADER: &str = "#include \"machine.h\"
struct machine { unsigned counts[16]; unsigned total; };
";

const OBJECT: &str = "#include <stdlib.h>
#include \"machine_private.h\"
machine *machine_new(void) { return calloc(1, sizeof(machine)); }
void machine_free(machine *self) { free(self); }
";

fn name(index: usize) -> String {
    let stem = if index.is_multiple_of(PUBLIC_SHARE) { "machine_run" } else { "step" };
    format!("{stem}_{index}")
}

fn prototype(index: usize) -> String {
    format!("int {}(machine *self, const unsigned char *data, size_t size)", name(index))
}

/// Each function calls the next, which makes one chain of them all. Each also calls one anywhere
/// in its own tenth of the chain, which makes ten large cycles.
pub fn write(root: &Path, functions: usize) -> Result<()> {
    let (mut random, tenth) = (fastrand::Rng::with_seed(1), functions.div_ceil(10));
    let mut header = HEADER.to_owned();
    for first in (0..functions).step_by(FUNCTIONS_PER_FILE) {
        let mut source = String::from("#include \"machine_private.h\"\n");
        for index in first..functions.min(first + FUNCTIONS_PER_FILE) {
            let other = index - index % tenth + random.usize(..tenth);
            let callees = [index + 1, other].map(|callee| callee.min(functions - 1));
            let ([next, other], byte) = (callees.map(name), random.u8(..));
            writeln!(source, "{};", callees.map(prototype).join(";\n"))?;
            writeln!(
                source,
                "{} {{
    if (size == 0) return self->total & 1;
    self->counts[data[0] % 16]++;
    self->total += {index};
    return data[0] == {byte} ? {other}(self, data + 1, size - 1) : {next}(self, data + 1, size / 2);
}}",
                prototype(index)
            )?;
            if index.is_multiple_of(PUBLIC_SHARE) {
                writeln!(header, "{};", prototype(index))?;
            }
        }
        fs::write(root.join(format!("steps_{first}.c")), source)?;
    }
    fs::write(root.join("machine.h"), header)?;
    fs::write(root.join("machine_private.h"), PRIVATE_HEADER)?;
    Ok(fs::write(root.join("machine.c"), OBJECT)?)
}
