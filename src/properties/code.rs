//! The C function that checks a property. It returns whether the data was of any use for that.
//!
//! Each step is a function that says whether it has succeeded, and leaves a copy of its output in a `struct bytes`.

use itertools::Itertools;

use super::binding::{Binder, Bound, Form, Purpose, destruction};
use crate::claims::Property;
use crate::code::specifier;
use crate::contracts::{Argument, Contract, Role, Values};

/// More than any encoder needs.
const ROOM: &str = "size_t room = 12 * size + 8192;";
const SAME_BUT_FOR_ORDER: [&str; 6] = [
    "/* A printer may put its items in any order. */",
    "long counts[256] = {0};",
    "if (first->size != second->size) return 0;",
    "for (size_t at = 0; at < first->size; at++) counts[first->start[at]]++, counts[second->start[at]]--;",
    "for (int byte = 0; byte < 256; byte++) if (counts[byte]) return 0;",
    "return __builtin_memcpy(second->start, first->start, first->size) != 0;",
];
const LONGEST_DIGEST: usize = 1024;
const USUAL_PIECE: i64 = 3;
const LARGEST_PIECE: i64 = 70;

pub struct Check {
    pub definition: String,
    /// The property in words.
    pub statement: String,
    /// The argument after the data, and its usual value.
    pub setting: Option<(Argument, i64)>,
}

pub fn check(
    binder: &Binder,
    property: Property,
    functions: &[&Contract],
    name: &str,
) -> Option<Check> {
    let writer = Writer { binder, name, kind: property.finding() };
    match (property, functions) {
        (Property::RoundTrip, [encoder, decoder]) if binder.is_coder(encoder) => {
            writer.round_trip(encoder, decoder)
        }
        (Property::RoundTrip, [printer, parser]) => writer.reprint(printer, parser),
        (Property::Bound, [encoder, bound]) => writer.bound(encoder, bound),
        (Property::Pieces, [feeder]) => writer.pieces(feeder, None),
        (Property::Pieces, [feeder, end]) => writer.pieces(feeder, Some(end)),
        _ => None,
    }
}

struct Writer<'a> {
    binder: &'a Binder<'a>,
    name: &'a str,
    /// That of its finding.
    kind: &'a str,
}

fn function(head: &str, lines: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let body = lines.into_iter().map(|it| format!("    {}\n", it.as_ref())).join("");
    format!("static int {head} {{\n{body}}}\n\n")
}

/// The declaration of the setting as a further parameter, and its use as a further argument.
fn further(setting: &Option<(Argument, i64)>) -> (String, &'static str) {
    let declared = |(it, _): &(Argument, i64)| {
        (format!(", {}setting", specifier(&it.ty.spelling)), ", setting")
    };
    setting.as_ref().map(declared).unwrap_or_default()
}

/// A copy in `in`, which the callee may change, and the room for output.
fn buffers(bound: &Bound) -> (Vec<String>, Vec<String>) {
    let mut made = vec![];
    if bound.input.is_some() {
        made.push(("in", "__builtin_memcpy(calloc(1, size + 1), data, size)"));
    }
    if bound.has_room {
        made.push(("out", "calloc(1, room + 1)"));
    }
    made.iter()
        .map(|(name, value)| {
            (format!("unsigned char *{name} = {value};"), format!("free({name});"))
        })
        .unzip()
}

/// From the call to the return, for a step that has `made` for its output.
fn step_lines(bound: &Bound) -> Option<Vec<String>> {
    let ((start, length, _), (before, after)) = (bound.output.as_ref()?, buffers(bound));
    // Output that fills all the room has been cut short, or its length was never set.
    let fits =
        if start == "out" { format!(" && (size_t){length} + 1 < room") } else { String::new() };
    let keeping = [
        format!("int is_done = !({}){fits};", bound.has_failed),
        format!("if (is_done) intelligen_copy(made, {start}, {length});"),
    ];
    Some(
        [&before[..], &bound.lines, &keeping, &bound.cleanup, &after, &["return is_done;".into()]]
            .concat(),
    )
}

impl Writer<'_> {
    fn coder(&self, contract: &Contract, step: &str, has_setting: bool) -> Option<(Bound, String)> {
        let bound =
            self.binder.bind(contract, Purpose { has_setting, ..Purpose::default() }, "")?;
        let head = format!(
            "{}_{step}(const unsigned char *data, size_t size, size_t room, struct intelligen_bytes *made{})",
            self.name,
            further(&bound.setting).0
        );
        let code = function(&head, step_lines(&bound).filter(|_| bound.input.is_some())?);
        Some((bound, code))
    }

    /// `lines` set `is_checked`, and may use the bytes `first` and `second`.
    fn check(
        &self,
        statement: String,
        steps: &[&str],
        lines: &[String],
        is_text: bool,
        setting: Option<(Argument, i64)>,
    ) -> Check {
        let cut = "for (size_t at = 0; at < size; at++) if (!data[at]) size = at;";
        let opening = is_text
            .then_some(cut)
            .into_iter()
            .chain([ROOM, "struct intelligen_bytes first = {0}, second = {0};"]);
        let closing = ["free(first.start), free(second.start);", "return is_checked;"];
        let head =
            format!("{}(const unsigned char *data, size_t size{})", self.name, further(&setting).0);
        let main = function(&head, opening.chain(lines.iter().map(String::as_str)).chain(closing));
        Check {
            definition: format!("{}/* {statement} */\n{}\n", steps.concat(), main.trim_end()),
            statement,
            setting,
        }
    }

    /// The statement that ends the process unless `second` is these bytes.
    fn expect(&self, what: &str, start: &str, size: &str) -> String {
        format!(
            "if (is_checked) intelligen_expect({:?}, {what:?}, {start}, {size}, &second);",
            self.kind
        )
    }

    fn round_trip(&self, encoder: &Contract, decoder: &Contract) -> Option<Check> {
        let (forth, encode) = self.coder(encoder, "encode", true)?;
        let (back, decode) = self.coder(decoder, "decode", forth.setting.is_some())?;
        let is_text = forth.input == Some(Form::Text) || back.output?.2 == Form::Text;
        let same_setting = further(&back.setting).1;
        let (name, setting) = (self.name, further(&forth.setting).1);
        let statement =
            format!("`{}` gives back what `{}` was given.", decoder.name(), encoder.name());
        let lines = [
            format!(
                "int is_checked = {name}_encode(data, size, room, &first{setting}) && first.size;"
            ),
            format!(
                "if (is_checked && !{name}_decode(first.start, first.size, room, &second{same_setting}) && !size) is_checked = 0;"
            ),
            self.expect(&statement, "data", "size"),
        ];
        Some(self.check(statement, &[&encode, &decode], &lines, is_text, forth.setting))
    }

    fn reprint(&self, printer: &Contract, parser: &Contract) -> Option<Check> {
        let kind = &printer.first_object()?.kind;
        let parse = self.binder.parser(parser, kind)?;
        let print =
            self.binder.bind(printer, Purpose { subject: Some(kind), ..Purpose::default() }, "")?;
        let (name, (object, destructor)) = (self.name, parse.product.as_ref()?);
        let head =
            format!("{name}_print(void *object, size_t room, struct intelligen_bytes *made)");
        let print_step = function(&head, step_lines(&print).filter(|_| print.input.is_none())?);
        let (before, after) = buffers(&parse);
        let printing = format!(
            "int is_done = {object} && !({}) && {name}_print((void *){object}, room, made);",
            parse.has_failed
        );
        let printing = [printing]
            .into_iter()
            .chain(destructor.iter().map(|it| destruction(it, object)))
            .collect_vec();
        let head = format!(
            "{name}_again(const unsigned char *data, size_t size, size_t room, struct intelligen_bytes *made)"
        );
        let again = [
            &before[..],
            &parse.lines,
            &printing,
            &parse.cleanup,
            &after,
            &["return is_done;".into()],
        ];
        let statement = format!(
            "`{}` prints the same again once `{}` has read it.",
            printer.name(),
            parser.name()
        );
        let lines = [
            format!("int is_checked = {name}_again(data, size, room, &first) && first.size;"),
            format!(
                "if (is_checked && {name}_again(first.start, first.size, room, &second)) {name}_order(&first, &second);"
            ),
            self.expect(&statement, "first.start", "first.size"),
        ];
        let order = function(
            &format!(
                "{name}_order(const struct intelligen_bytes *first, struct intelligen_bytes *second)"
            ),
            SAME_BUT_FOR_ORDER,
        );
        Some(self.check(
            statement,
            &[&print_step, &function(&head, again.concat()), &order],
            &lines,
            false,
            None,
        ))
    }

    fn bound(&self, encoder: &Contract, bound: &Contract) -> Option<Check> {
        let (forth, encode) = self.coder(encoder, "encode", true)?;
        let purpose =
            Purpose { measures: true, has_setting: forth.setting.is_some(), ..Purpose::default() };
        let limit = self.binder.bind(bound, purpose, "")?;
        let (declared, same_setting) = further(&limit.setting);
        let is_plain =
            bound.result_type().is_integer() && limit.input.is_none() && limit.output.is_none();
        let (name, setting) = (self.name, further(&forth.setting).1);
        let ending = ["*bound = result;".to_owned(), "return result > 0;".into()];
        let lines = [&limit.lines[..], &limit.cleanup, &ending].concat();
        let measure =
            function(&format!("{name}_measure(size_t size, size_t *bound{declared})"), lines);
        let statement =
            format!("The output of `{}` fits in what `{}` says.", encoder.name(), bound.name());
        let lines = [
            "size_t bound;".into(),
            format!(
                "int is_checked = {name}_measure(size, &bound{same_setting}) && {name}_encode(data, size, room, &first{setting});"
            ),
            format!(
                "if (is_checked) intelligen_expect_at_most({:?}, {statement:?}, bound, first.size);",
                self.kind
            ),
        ];
        let is_text = forth.input == Some(Form::Text);
        is_plain
            .then(|| self.check(statement, &[&encode, &measure], &lines, is_text, forth.setting))
    }

    fn pieces(&self, feeder: &Contract, end: Option<&Contract>) -> Option<Check> {
        let (name, kind) = (self.name, &feeder.object(0)?.kind);
        let on_object = Purpose { subject: Some(kind), ..Purpose::default() };
        let feed = self
            .binder
            .bind(feeder, Purpose { feeds: true, ..on_object }, "")
            .filter(|it| it.input == Some(Form::Bytes) && it.output.is_none() && !it.has_room)?;
        let (before, after) = buffers(&feed);
        let verdict = |it: &Bound| [format!("int is_done = !({});", it.has_failed)];
        let done = ["return is_done;".to_owned()];
        let head = format!(
            "{name}_feed(void *object, const unsigned char *data, size_t size, int is_last)"
        );
        let mut steps = function(
            &head,
            [&before[..], &feed.lines, &verdict(&feed), &feed.cleanup, &after, &done].concat(),
        );
        let make = self.binder.maker(kind, "")?;
        let (object, destructor) = make.product.as_ref()?;
        let mut run = make.lines.clone();
        run.extend([
            format!("int is_done = {object} != 0;"),
            "for (size_t at = 0; is_done && at < size; at += piece)".into(),
            format!("    is_done = {name}_feed({object}, data + at, size - at < piece ? size - at : piece, size - at <= piece);"),
        ]);
        if let Some(end) = end {
            let mut last = self.binder.bind(end, on_object, "").filter(|it| it.input.is_none())?;
            if let Some((_, length, Form::Text)) = last.output.as_mut().filter(|it| it.0 == "out") {
                // A digest may hold zeros, and so does the room behind it.
                *length = LONGEST_DIGEST.to_string();
            }
            let lines = match step_lines(&last) {
                Some(lines) => lines,
                None => [&last.lines[..], &verdict(&last), &last.cleanup, &done].concat(),
            };
            steps += &function(
                &format!("{name}_end(void *object, size_t room, struct intelligen_bytes *made)"),
                lines,
            );
            run.push(format!("is_done = is_done && {name}_end({object}, room, made);"));
        }
        run.push(r#"if (!made->start) intelligen_copy(made, is_done ? "taken" : "refused", is_done ? 5 : 7);"#.into());
        run.extend(destructor.iter().map(|it| destruction(it, object)).chain(done));
        let head = format!(
            "{name}_run(const unsigned char *data, size_t size, size_t piece, size_t room, struct intelligen_bytes *made)"
        );
        steps += &function(&head, run);
        let statement =
            format!("`{}` comes to the same result on data in pieces as in one.", feeder.name());
        let lines = [
            format!("int is_checked = {name}_run(data, size, size, room, &first);"),
            format!(
                "is_checked |= {name}_run(data, size, setting > 0 ? setting + size / 256 : 1, room, &second);"
            ),
            self.expect(&statement, "first.start", "first.size"),
        ];
        let size = Role::Number(Values::range(1, LARGEST_PIECE));
        let ty = crate::api::Type::unsigned("unsigned", 4);
        let piece = Argument {
            usual: Some(USUAL_PIECE),
            ..Argument::required("setting", &ty, size, "it is the size of a piece")
        };
        Some(self.check(statement, &[&steps], &lines, false, Some((piece, USUAL_PIECE))))
    }
}
