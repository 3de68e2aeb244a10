//! Each command's place in the life of the dispatcher's objects: it makes one, works on it, or ends it.

use itertools::Itertools;

use super::Dispatcher;
use super::request::Request;
use super::wrapper::{Purpose, Wrapper, variable};
use crate::api::{Field, Kind, Record, Type};
use crate::contracts::callee::is_count;
use crate::contracts::paper::c_type;
use crate::contracts::structs::Leaf;
use crate::facts::{Command, Holders, Use};
use crate::project::Skipped;
use crate::vocabulary::{Hint, Name, hint};

/// A command that consumes its input bit by bit is sent at most this often for one buffer.
const MOST_ROUNDS: usize = 64;

type Made = Result<Wrapper, String>;

pub fn wrappers(dispatcher: &Dispatcher) -> (Vec<Wrapper>, Vec<Skipped>) {
    let requests = dispatcher.requests();
    let supply = Supply::among(dispatcher, &requests);
    let (mut wrappers, mut skipped) = (Vec::new(), Vec::new());
    for request in &requests {
        let is = |other: &Request| request.name == other.name;
        let made = match &supply {
            Some(supply) if is(supply.count) || is(supply.describe) => continue,
            Some(supply) if is(supply.init) => supply.constructor(dispatcher),
            Some(supply) if supply.retrieve.is_some_and(is) => {
                supply.destructor(dispatcher, request)
            }
            _ => constructor(dispatcher, request).unwrap_or_else(|| plain(dispatcher, request)),
        };
        match made {
            Ok(wrapper) => wrappers.push(wrapper),
            Err(reason) => skipped.push(Skipped { function: request.name.clone(), reason }),
        }
    }
    let is_unsent =
        |command: &&Command| !requests.iter().any(|it| std::ptr::eq(it.command, *command));
    skipped.extend(dispatcher.commands.iter().filter(is_unsent).map(|command| Skipped {
        function: format!("{}({})", dispatcher.function.name, command.selected.iter().map(|it| it.1).join(", ")),
        reason: "the headers do not show all that this command takes, or another command has its name".into(),
    }));
    let modes = requests
        .iter()
        .filter(|it| it.takes_handle && it.switches_mode())
        .map(|it| it.name.clone());
    let modes = Vec::from_iter(modes.filter(|name| wrappers.iter().any(|it| it.name == *name)));
    for wrapper in wrappers.iter_mut().filter(|it| !modes.contains(&it.name)) {
        if wrapper.parameters.iter().any(|it| matches!(it.purpose, Purpose::Input)) {
            wrapper.after = modes.clone();
        }
    }
    (wrappers, skipped)
}

fn says(leaf: &Leaf, hint: Hint) -> bool {
    Name::new(&leaf.field.name).says(hint)
}

fn plain(dispatcher: &Dispatcher, request: &Request) -> Made {
    let result = &dispatcher.function.signature.result;
    let mut wrapper = Wrapper::new(&request.name, result.clone());
    if let Some(ty) = dispatcher.handle_type().filter(|_| request.takes_handle) {
        let ends_it = request.verb.words().count() <= 2 && request.verb.says(hint::MAIN_DESTRUCTOR);
        wrapper.take_handle(ty, if ends_it { Use::FREED } else { Use::empty() });
    }
    let is_number = |it: &Leaf| is_count(&it.field.ty);
    let consumed = request.member(false, |it| is_number(it) && says(it, hint::CONSUMED));
    let data = request.member(true, |it| it.field.ty.pointee().is_some_and(Type::is_byte));
    let length = request.member(true, |it| {
        is_number(it)
            && Name::new(&it.field.name).is_length()
            && data.is_some_and(|(_, data)| data.record == it.record)
    });
    let (Some((reply, consumed)), Some((_, data)), Some((_, length))) = (consumed, data, length)
    else {
        let call = wrapper.send(dispatcher, request, "", &[])?;
        wrapper.lines.push(format!("return {call};"));
        return Ok(wrapper);
    };
    let mut take = |leaf: &Leaf, purpose| {
        wrapper.add(&leaf.field.name, &leaf.field.ty, Default::default(), purpose)
    };
    let (start, size) = (take(data, Purpose::Input), take(length, Purpose::Length));
    wrapper.lines.push("for (int round = 1;; round++) {".into());
    let call = wrapper.send(
        dispatcher,
        request,
        "",
        &[(&data.path, start.clone()), (&length.path, size.clone())],
    )?;
    let used = format!("{}.{}", variable("", reply), consumed.path);
    let (keep, give) = match result.kind {
        Kind::Void => (String::new(), ""),
        _ => (crate::code::specifier(&result.spelling) + "status = ", " status"),
    };
    wrapper.lines.push(format!(
        "{keep}{call};\n\
         if ({used} <= 0 || {used} >= {size} || round == {MOST_ROUNDS}) return{give};\n\
         {start} = ({})((char *){start} + {used});\n\
         {size} -= {used};\n}}",
        data.field.ty.spelling
    ));
    Ok(wrapper)
}

/// A command that needs no object, and leaves one in its reply.
fn constructor(dispatcher: &Dispatcher, request: &Request) -> Option<Made> {
    let ty = dispatcher.handle_type().filter(|_| !request.takes_handle)?;
    let (reply, handle) = request.member(false, |it| {
        let is_untyped = it.field.ty.points_to_void() && request.verb.says(hint::INITIALISER);
        is_untyped || it.field.ty.is_pointer() && it.field.ty.kind == ty.kind
    })?;
    let mut wrapper = making(&request.name, &ty);
    Some(wrapper.send(dispatcher, request, "", &[]).map(|call| {
        let failed = dispatcher.failure_of(&call);
        let made = format!("{}.{}", variable("", reply), handle.path);
        wrapper.lines.push(format!("if ({failed} || !{made}) return NULL;"));
        wrapper.lines.extend(new_handle(dispatcher, &ty, &made));
        wrapper.lines.push("return handle;".into());
        wrapper
    }))
}

fn making(name: &str, ty: &Type) -> Wrapper {
    let mut wrapper = Wrapper::new(name, ty.clone());
    wrapper.ownership.fresh_in = Holders::only(Holders::RESULT);
    wrapper
}

/// Declares `handle`, with the members that the commands check: its size, and the dispatcher's address.
fn new_handle(dispatcher: &Dispatcher, ty: &Type, value: &str) -> Vec<String> {
    let declaration =
        format!("{}handle = ({}){value};", crate::code::specifier(&ty.spelling), ty.spelling);
    let record = ty.pointee_record().and_then(|name| dispatcher.api.records.get(name));
    let views = || dispatcher.commands.iter().filter_map(|it| it.views.get(dispatcher.handle?));
    let assignment = |field: &Field| {
        let (offset, size) = (field.offset_bits / 8, record?.size? as i64);
        let function = views().find_map(|it| dispatcher.api.function(it.functions.get(&offset)?));
        let is_size =
            views().any(|it| it.equals.get(&offset).is_some_and(|all| all.contains(&size)));
        let value = function.map(|it| format!("({}){}", field.ty.spelling, it.name));
        let value = value.or(is_size.then(|| "sizeof *handle".into()))?;
        Some(format!("handle->{} = {value};", field.name))
    };
    [declaration]
        .into_iter()
        .chain(record.iter().flat_map(|it| &it.fields).filter_map(assignment))
        .collect()
}

/// The protocol in which the library describes the blocks of memory that it needs, and the caller supplies them.
struct Supply<'a> {
    count: &'a Request<'a>,
    describe: &'a Request<'a>,
    init: &'a Request<'a>,
    retrieve: Option<&'a Request<'a>>,
    table: Table<'a>,
}

/// The struct that describes one block, and its members.
struct Table<'a> {
    name: &'a str,
    record: &'a Record,
    base: &'a str,
    size: &'a str,
    alignment: &'a str,
    own_size: Option<&'a str>,
}

impl<'a> Table<'a> {
    fn of(dispatcher: &Dispatcher<'a>, leaf: &Leaf) -> Option<Self> {
        let (name, record) =
            dispatcher.api.records.get_key_value(leaf.field.ty.pointee_record()?)?;
        let find = |is_such: &dyn Fn(&Field) -> bool| record.fields.iter().find(|it| is_such(it));
        let is_size = |it: &Field| is_count(&it.ty) && Name::new(&it.name).says(hint::SIZE);
        let whole = record.size? as i64;
        let is_own =
            |it: &Field| dispatcher.facts.field(name, it.offset_bits / 8).equals.contains(&whole);
        Some(Self {
            name,
            record,
            base: &find(&|it| it.ty.pointee().is_some_and(Type::is_byte))?.name,
            size: &find(&|it| is_size(it) && !is_own(it))?.name,
            alignment: &find(&|it| {
                is_count(&it.ty) && Name::new(&it.name).suggests(hint::ALIGNMENT)
            })?
            .name,
            own_size: find(&|it| is_size(it) && is_own(it)).map(|it| it.name.as_str()),
        })
    }

    fn is_at(&self, leaf: &Leaf) -> bool {
        leaf.field.ty.pointee_record() == Some(self.name)
    }
}

fn is_counter(leaf: &Leaf) -> bool {
    is_count(&leaf.field.ty) && says(leaf, hint::COUNT)
}

impl<'a> Supply<'a> {
    fn among(dispatcher: &Dispatcher<'a>, requests: &'a [Request<'a>]) -> Option<Self> {
        let mut leaves = requests.iter().flat_map(|it| &it.structs).flat_map(|it| &it.leaves);
        let table = leaves.find_map(|leaf| Table::of(dispatcher, leaf))?;
        let has_table = |it: &Request| it.member(true, |leaf| table.is_at(leaf)).is_some();
        let with_table = || requests.iter().filter(|it| has_table(it));
        let init = with_table().find(|it| it.takes_handle && it.verb.says(hint::INITIALISER))?;
        let counts = |it: &&Request| {
            !it.takes_handle && !has_table(it) && it.member(false, is_counter).is_some()
        };
        Some(Self {
            count: requests.iter().find(counts)?,
            describe: with_table().find(|it| !it.takes_handle)?,
            retrieve: with_table().find(|it| it.takes_handle && it.name != init.name),
            init,
            table,
        })
    }

    /// Declares `count` and an empty array of `blocks`.
    fn ask_for_count(
        &self,
        dispatcher: &Dispatcher,
        wrapper: &mut Wrapper,
        give_up: &str,
    ) -> Result<(), String> {
        let failed = dispatcher.failure_of(&wrapper.send(dispatcher, self.count, "count_", &[])?);
        let (reply, count) =
            self.count.member(false, is_counter).ok_or("nothing counts its blocks")?;
        wrapper.lines.push(format!(
            "if ({failed}) {give_up};\nsize_t count = {}.{};\n{} *blocks = calloc(count + 1, sizeof *blocks);\nif (!blocks) {give_up};",
            variable("count_", reply),
            count.path,
            self.table.record.spelling
        ));
        let own_size = self.table.own_size;
        wrapper.lines.extend(own_size.map(|it| format!("{EACH} blocks[i].{it} = sizeof *blocks;")));
        Ok(())
    }

    fn send(
        &self,
        dispatcher: &Dispatcher,
        wrapper: &mut Wrapper,
        request: &Request,
        stem: &str,
    ) -> Result<String, String> {
        let table = request.member(true, |it| self.table.is_at(it)).map(|it| (it, "blocks"));
        let count = request.member(true, is_counter).map(|it| (it, "count"));
        let presets = table
            .into_iter()
            .chain(count)
            .map(|((_, it), value)| (it.path.as_str(), value.to_owned()));
        Ok(dispatcher.failure_of(&wrapper.send(
            dispatcher,
            request,
            stem,
            &Vec::from_iter(presets),
        )?))
    }

    /// The object is the first block.
    fn constructor(&self, dispatcher: &Dispatcher) -> Made {
        let ty = dispatcher.handle_type().ok_or("it has no object to set up")?;
        let (mut wrapper, Table { base, size, alignment, .. }) =
            (making(&self.init.name, &ty), &self.table);
        wrapper.lines.push("int posix_memalign(void **, size_t, size_t);".into());
        self.ask_for_count(dispatcher, &mut wrapper, "return NULL")?;
        let failed = self.send(dispatcher, &mut wrapper, self.describe, "blocks_")?;
        wrapper.lines.push(format!(
            "if ({failed}) goto failed;\n{EACH} {{\n\
             size_t alignment = blocks[i].{alignment} > 16 ? blocks[i].{alignment} : 16;\n\
             if (posix_memalign((void **)&blocks[i].{base}, alignment, blocks[i].{size})) goto failed;\n}}"
        ));
        wrapper.lines.extend(new_handle(dispatcher, &ty, &format!("blocks[0].{base}")));
        let failed = self.send(dispatcher, &mut wrapper, self.init, "")?;
        // A library that gives the blocks back has its own copy of their array.
        let tidy = if self.retrieve.is_some() { "free(blocks);\n" } else { "" };
        wrapper.lines.push(format!(
            "if ({failed}) goto failed;\n{tidy}return handle;\nfailed:\n{}\nreturn NULL;",
            self.freeing()
        ));
        Ok(wrapper)
    }

    fn destructor(&self, dispatcher: &Dispatcher, retrieve: &Request) -> Made {
        let mut wrapper = Wrapper::new(&retrieve.name, c_type(None));
        wrapper.take_handle(dispatcher.handle_type().ok_or("it has no object to end")?, Use::FREED);
        self.ask_for_count(dispatcher, &mut wrapper, "return")?;
        let failed = self.send(dispatcher, &mut wrapper, retrieve, "")?;
        wrapper.lines.push(format!("if ({failed}) count = 0;\n{}", self.freeing()));
        Ok(wrapper)
    }

    fn freeing(&self) -> String {
        format!("{EACH} free(blocks[i].{});\nfree(blocks);", self.table.base)
    }
}

const EACH: &str = "for (size_t i = 0; i < count; i++)";
