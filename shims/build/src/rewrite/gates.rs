//! The small functions that hooked code calls. Each tests its pointers against the range that the
//! runtime watches, calls the runtime if one is inside, and abandons the input if told to.
//!
//! They are written in IR so that no jump crosses a Rust frame, and never inlined so that their
//! branches get no coverage counters. `preserve_most` spares their callers from saving registers.

use std::fmt::Write;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gate {
    Load,
    Store,
    Index,
    Copy,
    Read,
    ReadString,
    Write,
    WriteString,
    Foreign,
    Result,
    Compare,
    Cases,
}

impl Gate {
    /// Its name, its parameters' types, and how many of the first are watched. With none, it
    /// calls the runtime while the input is studied.
    fn signature(self) -> (&'static str, &'static [&'static str], usize) {
        match self {
            Self::Load => ("load", &["ptr", "ptr"], 1),
            Self::Store => ("store", &["ptr", "i64"], 1),
            Self::Index => ("index", &["ptr", "ptr"], 1),
            Self::Copy => ("copy", &["ptr", "ptr", "i64", "ptr"], 2),
            Self::Read => ("read", &["ptr", "i64", "ptr"], 1),
            Self::ReadString => ("read_string", &["ptr", "i64", "ptr"], 1),
            Self::Write => ("write", &["ptr", "i64"], 1),
            Self::WriteString => ("write_string", &["ptr", "ptr", "i64", "i64"], 1),
            Self::Foreign => ("foreign", &["ptr", "ptr"], 1),
            Self::Result => ("result", &["ptr", "ptr"], 1),
            Self::Compare => ("compare", &["i64", "i64"], 0),
            Self::Cases => ("cases", &["i64", "ptr"], 0),
        }
    }

    fn typed(self, values: &[&str]) -> String {
        let (_, types, _) = self.signature();
        let typed = types.iter().zip(values).map(|(ty, value)| format!("{ty} {value}"));
        typed.collect::<Vec<_>>().join(", ")
    }

    pub fn call(self, arguments: &[&str]) -> String {
        let (name, arguments) = (self.signature().0, self.typed(arguments));
        // At a call's usual cost, hooks would keep most small functions from being inlined.
        format!(
            "  call preserve_mostcc void @intelligen.{name}({arguments}) \"call-inline-cost\"=\"1\"\n"
        )
    }

    pub fn define(self, ir: &mut String) {
        let (name, types, watched) = self.signature();
        let parameters = self.typed(&["%p0", "%p1", "%p2", "%p3"]);
        // Everything counts as read, so that the library's stores are done before an input is abandoned.
        let only_reads = matches!(self, Self::Store | Self::Index | Self::Foreign) || watched == 0;
        let arguments = if only_reads { "read" } else { "readwrite" };
        let attributes =
            format!("nounwind memory(read, argmem: {arguments}, inaccessiblemem: readwrite)");
        let ours = format!("noinline nosanitize_coverage uwtable {attributes}");
        // The rare path is a function of its own, or the common one would save registers for it.
        let _ = write!(
            ir,
            "
declare zeroext i1 @intelligen_lazy_{name}({}) {attributes}

define internal preserve_mostcc void @intelligen.watched.{name}({parameters}) cold {ours} {{
  %go_on = call zeroext i1 @intelligen_lazy_{name}({parameters})
  br i1 %go_on, label %done, label %abandon
abandon:
  call void @intelligen_abandon()
  unreachable
done:
  ret void
}}

define internal preserve_mostcc void @intelligen.{name}({parameters}) {ours} {{
",
            types.join(", ")
        );
        *ir += match watched {
            0 => {
                "  %flag = load volatile i8, ptr @intelligen_lazy_is_studied
  %studied = icmp ne i8 %flag, 0
  br i1 %studied, label %watched, label %outside
outside:
"
            }
            _ => {
                "  %start = load volatile i64, ptr @intelligen_lazy_watch_start
  %length = load volatile i64, ptr @intelligen_lazy_watch_length
"
            }
        };
        for at in 0..watched {
            let _ = write!(
                ir,
                "  %address{at} = ptrtoint ptr %p{at} to i64
  %offset{at} = sub i64 %address{at}, %start
  %inside{at} = icmp ult i64 %offset{at}, %length
  br i1 %inside{at}, label %watched, label %outside{at}
outside{at}:
"
            );
        }
        let _ = write!(
            ir,
            "  ret void
watched:
  musttail call preserve_mostcc void @intelligen.watched.{name}({parameters})
  ret void
}}
"
        );
    }
}
