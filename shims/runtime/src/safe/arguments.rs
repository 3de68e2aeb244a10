//! Where an argument comes from, and how it is passed.

use std::any::{Any, TypeId};
use std::marker::PhantomData;

use super::values::{Form, Sources, Value};
use crate::input::Field;

/// A value from the input.
pub struct Data<T>(PhantomData<T>);
/// A value that an earlier call gave, or that this one gives.
pub struct Object<T>(PhantomData<T>);
/// Borrowed for the call. Data is dropped right after it.
pub struct Lent<S>(PhantomData<S>);
pub struct LentMut<S>(PhantomData<S>);
/// Borrowed until the input ends.
pub struct Kept<S>(PhantomData<S>);
pub struct KeptMut<S>(PhantomData<S>);

#[derive(Clone, Copy)]
pub struct Parameter {
    pub(super) origin: Origin,
    pub(super) passing: Passing,
}

#[derive(Clone, Copy)]
pub enum Origin {
    Data { form: Form, make: fn(Field, &Sources) -> Box<dyn Any>, literal: fn(&dyn Any) -> String },
    Object(fn() -> TypeId),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Passing {
    Moved,
    Borrowed { is_mutable: bool, is_kept: bool },
}

pub struct Variable {
    /// In the script, if one is being written.
    pub(super) name: String,
    pub(super) holding: Holding,
    pub(super) is_data: bool,
    /// The script has a reference by that name, and not the value.
    pub(super) is_reference: bool,
    /// For what is no object, reads all that it points to.
    pub(super) read: Option<fn(&dyn Any, &mut super::results::Reader)>,
}

#[derive(Default)]
pub(super) enum Holding {
    Owned(Box<dyn Any>),
    Shared(&'static dyn Any),
    Unique(&'static mut dyn Any),
    #[default]
    Gone,
}

impl Variable {
    pub(super) fn value(&self) -> Option<&dyn Any> {
        match &self.holding {
            Holding::Owned(value) => Some(&**value),
            Holding::Shared(value) => Some(*value),
            Holding::Unique(value) => Some(&**value),
            Holding::Gone => None,
        }
    }

    fn value_mut(&mut self) -> Option<&mut dyn Any> {
        match &mut self.holding {
            Holding::Owned(value) => Some(&mut **value),
            Holding::Unique(value) => Some(&mut **value),
            Holding::Shared(_) | Holding::Gone => None,
        }
    }

    pub(super) fn suits(&self, ty: TypeId, passing: Passing) -> bool {
        let can_pass = match (&self.holding, passing) {
            (Holding::Owned(_), _) => true,
            (_, Passing::Moved) => false,
            (Holding::Unique(_), _) => true,
            (_, Passing::Borrowed { is_mutable, .. }) => !is_mutable,
        };
        can_pass && self.read.is_none() && self.value().is_some_and(|it| it.type_id() == ty)
    }
}

pub trait Argument {
    const PARAMETER: Parameter;
    type Passed<'a>;

    /// The variable has been chosen and prepared as [`Self::PARAMETER`] says.
    fn pass(variable: &mut Variable) -> Self::Passed<'_>;
}

/// [`Data`] or [`Object`].
pub trait Source {
    type Value: 'static;
    const ORIGIN: Origin;
}

impl<T: Value> Source for Data<T> {
    type Value = T;
    const ORIGIN: Origin = Origin::Data {
        form: T::FORM,
        make: |field, sources| Box::new(T::decode(field, sources)),
        literal: |value| value.downcast_ref().map(T::literal).unwrap_or_default(),
    };
}

impl<T: 'static> Source for Object<T> {
    type Value = T;
    const ORIGIN: Origin = Origin::Object(TypeId::of::<T>);
}

const UNPREPARED: &str = "the variable suits the parameter";

impl<S: Source> Argument for S {
    const PARAMETER: Parameter = Parameter { origin: S::ORIGIN, passing: Passing::Moved };
    type Passed<'a> = S::Value;

    fn pass(variable: &mut Variable) -> S::Value {
        match std::mem::take(&mut variable.holding) {
            Holding::Owned(value) => *value.downcast().expect(UNPREPARED),
            _ => unreachable!("{UNPREPARED}"),
        }
    }
}

const fn borrowed<S: Source>(is_mutable: bool, is_kept: bool) -> Parameter {
    Parameter { origin: S::ORIGIN, passing: Passing::Borrowed { is_mutable, is_kept } }
}

impl<S: Source> Argument for Lent<S> {
    const PARAMETER: Parameter = borrowed::<S>(false, false);
    type Passed<'a> = &'a S::Value;

    fn pass(variable: &mut Variable) -> &S::Value {
        variable.value().and_then(<dyn Any>::downcast_ref).expect(UNPREPARED)
    }
}

impl<S: Source> Argument for LentMut<S> {
    const PARAMETER: Parameter = borrowed::<S>(true, false);
    type Passed<'a> = &'a mut S::Value;

    fn pass(variable: &mut Variable) -> &mut S::Value {
        variable.value_mut().and_then(<dyn Any>::downcast_mut).expect(UNPREPARED)
    }
}

impl<S: Source> Argument for Kept<S> {
    const PARAMETER: Parameter = borrowed::<S>(false, true);
    type Passed<'a> = &'static S::Value;

    fn pass(variable: &mut Variable) -> &'static S::Value {
        match variable.holding {
            Holding::Shared(value) => value.downcast_ref().expect(UNPREPARED),
            _ => unreachable!("{UNPREPARED}"),
        }
    }
}

impl<S: Source> Argument for KeptMut<S> {
    const PARAMETER: Parameter = borrowed::<S>(true, true);
    type Passed<'a> = &'static mut S::Value;

    fn pass(variable: &mut Variable) -> &'static mut S::Value {
        match std::mem::take(&mut variable.holding) {
            Holding::Unique(value) => value.downcast_mut().expect(UNPREPARED),
            _ => unreachable!("{UNPREPARED}"),
        }
    }
}
