//! Turns libclang's types into ours, collecting the records and enums that they mention.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;

use clang::{Entity, EntityKind, TypeKind};

use super::libclang::location;
use super::{Enum, Field, Kind, Parameter, Record, Signature, Type};

pub struct Types<'a, 'tu> {
    own_files: &'a BTreeSet<PathBuf>,
    names: HashMap<Entity<'tu>, String>,
    /// Records whose fields are yet to be read; a chain of them may be thousands long.
    waiting: Vec<(String, clang::Type<'tu>)>,
    records: BTreeMap<String, Record>,
    enums: BTreeMap<String, Enum>,
}

impl<'a, 'tu> Types<'a, 'tu> {
    pub fn new(own_files: &'a BTreeSet<PathBuf>) -> Self {
        let (names, waiting, records, enums) = Default::default();
        Self { own_files, names, waiting, records, enums }
    }

    pub fn finish(mut self) -> (BTreeMap<String, Record>, BTreeMap<String, Enum>) {
        while let Some((name, ty)) = self.waiting.pop() {
            let owner = self.records[&name].spelling.clone();
            let fields = ty.get_fields().unwrap_or_default().into_iter();
            let fields = fields.filter_map(|field| self.field(field, &owner)).collect();
            self.records.entry(name).and_modify(|record| record.fields = fields);
        }
        (self.records, self.enums)
    }

    fn field(&mut self, field: Entity<'tu>, owner: &str) -> Option<Field> {
        let name = field.get_name().filter(|name| !is_made_up(name)).unwrap_or_default();
        // The fields of an anonymous member are reached as the owner's own.
        let reach = match name.as_str() {
            "" => owner.to_owned(),
            name => format!("__typeof__((({owner} *)0)->{name})"),
        };
        Some(Field {
            name,
            ty: self.convert(field.get_type()?, Some(field), &reach),
            offset_bits: field.get_offset_of_field().ok()? as u64,
            width_bits: field.get_bit_field_width().map(|width| width as u64),
        })
    }

    /// The type of a declaration.
    pub fn of(&mut self, declaration: Entity<'tu>) -> Option<Type> {
        let reach = format!("__typeof__({})", declaration.get_name().unwrap_or_default());
        Some(self.convert(declaration.get_type()?, Some(declaration), &reach))
    }

    /// `declaration` has the names of a function type's parameters. `reach` spells a type that has no name.
    fn convert(
        &mut self,
        written: clang::Type<'tu>,
        mut declaration: Option<Entity<'tu>>,
        reach: &str,
    ) -> Type {
        let canonical = written.get_canonical_type();
        let spelling = spelling_of(written, reach);
        let aliases = aliases_of(written);
        let mut ty = written;
        while let Some(inner) = peeled(ty) {
            if ty.get_kind() == TypeKind::Typedef {
                declaration = ty.get_declaration();
            }
            ty = inner;
        }
        if ty.get_kind() != canonical.get_kind() {
            ty = canonical;
        }
        let kind = match aliases.iter().any(|alias| alias == "__builtin_va_list") {
            true => Kind::VaList,
            false => self.kind(ty, declaration, &spelling),
        };
        let has_size = !matches!(kind, Kind::Void | Kind::Function(_));
        let size = canonical.get_sizeof().ok().filter(|_| has_size).map(|size| size as u64);
        Type { kind, aliases, is_const: canonical.is_const_qualified(), spelling, size }
    }

    fn kind(
        &mut self,
        ty: clang::Type<'tu>,
        declaration: Option<Entity<'tu>>,
        spelling: &str,
    ) -> Kind {
        use TypeKind::*;
        let mut inner = |inner: Option<clang::Type<'tu>>, reach: String| {
            inner.map(|inner| Box::new(self.convert(inner, declaration, &reach)))
        };
        let kind = match ty.get_kind() {
            Void => Some(Kind::Void),
            Bool => Some(Kind::Bool),
            CharS | CharU => Some(Kind::Char),
            SChar | Short | Int | Long | LongLong | WChar => Some(Kind::Int { signed: true }),
            UChar | UShort | UInt | ULong | ULongLong => Some(Kind::Int { signed: false }),
            Float | Double | LongDouble => Some(Kind::Float),
            Pointer => inner(ty.get_pointee_type(), format!("__typeof__(*({spelling})0)"))
                .map(Kind::Pointer),
            ConstantArray | IncompleteArray | VariableArray => {
                let reach = format!("__typeof__(**(__typeof__({spelling}) *)0)");
                let count = ty.get_size().map(|count| count as u64);
                inner(ty.get_element_type(), reach).map(|element| Kind::Array(element, count))
            }
            FunctionPrototype | FunctionNoPrototype => {
                self.signature(ty, declaration).map(|signature| Kind::Function(Box::new(signature)))
            }
            Record => self.record(ty.get_canonical_type(), spelling).map(Kind::Record),
            Enum => ty.get_declaration().map(|it| Kind::Enum(self.enumeration(it))),
            _ => None,
        };
        kind.unwrap_or(Kind::Unsupported)
    }

    fn signature(
        &mut self,
        ty: clang::Type<'tu>,
        declaration: Option<Entity<'tu>>,
    ) -> Option<Signature> {
        let types = ty.get_argument_types().unwrap_or_default();
        let declared =
            declaration.map(|it| it.get_arguments().unwrap_or_else(|| it.get_children()));
        let mut declared = declared.unwrap_or_default();
        declared.retain(|child| child.get_kind() == EntityKind::ParmDecl);
        let parameters = types.iter().enumerate().map(|(index, &ty)| {
            let declaration =
                declared.get(index).copied().filter(|_| declared.len() == types.len());
            self.parameter(declaration.and_then(|it| it.get_type()).unwrap_or(ty), declaration)
        });
        let parameters = parameters.collect();
        let result = self.convert(ty.get_result_type()?, None, "int");
        Some(Signature { parameters, result, is_variadic: ty.is_variadic() })
    }

    fn parameter(
        &mut self,
        written: clang::Type<'tu>,
        declaration: Option<Entity<'tu>>,
    ) -> Parameter {
        let mut ty = self.convert(written, declaration, "int");
        let mut declared_elements = None;
        match ty.kind.clone() {
            Kind::Array(mut element, count) => {
                declared_elements = count;
                if ty.is_const && !element.is_const {
                    (element.is_const, element.spelling) =
                        (true, format!("const {}", element.spelling));
                }
                ty = pointer_to(*element, ty.aliases);
            }
            Kind::Function(_) => ty = pointer_to(ty, Vec::new()),
            // The length in `int (*rows)[n]` names a parameter, which means nothing elsewhere.
            Kind::Pointer(to) if matches!(to.kind, Kind::Array(_, None)) => {
                ty.spelling = "void *".into()
            }
            _ => {}
        }
        let name = declaration.and_then(|it| it.get_name()).unwrap_or_default();
        Parameter { name, ty, declared_elements }
    }

    fn record(&mut self, ty: clang::Type<'tu>, reach: &str) -> Option<String> {
        let declaration = ty.get_declaration()?;
        let (name, is_new) = self.name(declaration);
        if is_new {
            let location = location(&declaration.get_definition().unwrap_or(declaration));
            let record = Record {
                spelling: spelling_of(declaration.get_type()?, reach),
                rust_name: None,
                rust_members: Default::default(),
                is_union: declaration.get_kind() == EntityKind::UnionDecl,
                is_own: self.own_files.contains(&location.file),
                size: ty.get_sizeof().ok().map(|size| size as u64),
                align: ty.get_alignof().ok().map(|align| align as u64),
                fields: Vec::new(),
                location,
            };
            self.records.insert(name.clone(), record);
            self.waiting.push((name.clone(), ty));
        }
        Some(name)
    }

    fn enumeration(&mut self, declaration: Entity<'tu>) -> String {
        let (name, is_new) = self.name(declaration);
        if is_new {
            let definition = declaration.get_definition().unwrap_or(declaration);
            let underlying = definition.get_enum_underlying_type();
            let is_signed =
                underlying.is_some_and(|it| it.get_canonical_type().is_signed_integer());
            let variants = definition.get_children().into_iter().filter_map(|variant| {
                let (signed, unsigned) = variant.get_enum_constant_value()?;
                Some((variant.get_name()?, if is_signed { signed } else { unsigned as i64 }))
            });
            let (variants, location) = (variants.collect(), location(&definition));
            self.enums.insert(name.clone(), Enum { is_signed, variants, location });
        }
        name
    }

    /// The tag, else the typedef, else a name of ours; and whether this is its first mention.
    fn name(&mut self, declaration: Entity<'tu>) -> (String, bool) {
        let declaration = declaration.get_canonical_entity();
        if let Some(name) = self.names.get(&declaration) {
            return (name.clone(), false);
        }
        let given = declaration.get_name().filter(|name| !is_made_up(name));
        let mut name = given.unwrap_or_else(|| format!("unnamed_{}", self.names.len()));
        // A tag and another type's typedef may be the same word.
        while self.records.contains_key(&name) || self.enums.contains_key(&name) {
            name.push('_');
        }
        self.names.insert(declaration, name.clone());
        (name, true)
    }
}

/// The typedefs that lead to its canonical type, outermost first.
pub fn aliases_of(written: clang::Type) -> Vec<String> {
    let layers = std::iter::successors(Some(written), |it| peeled(*it));
    let typedefs = layers.filter(|it| it.get_kind() == TypeKind::Typedef);
    typedefs.filter_map(|it| it.get_declaration()?.get_name()).collect()
}

/// The type under one layer of naming.
fn peeled(ty: clang::Type) -> Option<clang::Type> {
    match ty.get_kind() {
        TypeKind::Typedef => ty.get_declaration()?.get_typedef_underlying_type(),
        TypeKind::Elaborated => ty.get_elaborated_type(),
        TypeKind::Attributed => ty.get_modified_type(),
        _ => None,
    }
}

/// Whether this is clang's description of something that has no name.
fn is_made_up(spelling: &str) -> bool {
    spelling.contains("(unnamed ") || spelling.contains("(anonymous ")
}

fn spelling_of(ty: clang::Type, reach: &str) -> String {
    let mut shown = ty.get_display_name();
    // After `typedef struct { ... } it, *pointer`, clang calls the pointee `struct it`, which C does not know.
    let own = ty.get_canonical_type().get_declaration().and_then(|it| it.get_type());
    if let Some(name) = own.map(|it| it.get_display_name()).filter(|it| !it.contains(' ')) {
        for keyword in ["struct", "union", "enum"] {
            shown = shown.replace(&format!("{keyword} {name}"), &name);
        }
    }
    if is_made_up(&shown) { reach.to_owned() } else { shown }
}

pub fn pointer_to(pointee: Type, aliases: Vec<String>) -> Type {
    let spelling = match &pointee.kind {
        Kind::Array(_, None) => "void *".to_owned(),
        _ if pointee.spelling.contains(['(', '[']) => format!("__typeof__({}) *", pointee.spelling),
        _ if pointee.spelling.ends_with('*') => format!("{}*", pointee.spelling),
        _ => format!("{} *", pointee.spelling),
    };
    let size = Some(size_of::<usize>() as u64);
    Type { kind: Kind::Pointer(Box::new(pointee)), aliases, is_const: false, spelling, size }
}
