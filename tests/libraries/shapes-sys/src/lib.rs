//! Declarations named `good_*`, and what only they use, agree with the C. The others do not.
#![allow(non_camel_case_types, dead_code)]

use std::ffi::{c_char, c_int, c_void, CStr};
use std::ptr::NonNull;

pub const SHAPES_MAX: usize = 1 << 5;
pub const SHAPES_MIN: u8 = 3;
pub const SHAPES_ALL: u32 = u32::MAX;
pub const SHAPES_SCALE: f32 = 0.1;
pub const SHAPES_NAME: &CStr = c"shapes";
pub const SHAPES_VERSION: &[u8; 4] = b"1.0\0";
pub const FILL_SOLID: u32 = 2;

#[cfg(windows)]
type Id = u64;
#[cfg(not(windows))]
type Id = u32;
type Visitor = unsafe extern "C" fn(*mut c_void, i32);

pub enum Canvas {}

#[repr(transparent)]
pub struct Handle(Option<NonNull<Canvas>>);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(u32)]
pub enum Fill {
    #[default]
    None,
    Solid,
}

#[repr(C)]
pub enum Cap {
    Flat = 1,
    Round = 3,
}

#[repr(C)]
pub struct Node {
    next: *mut Node,
    id: u64,
    radius: f32,
    label: [u8; 8],
    visit: Option<Visitor>,
}

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Point {
    y: i32,
    x: i32,
}

#[repr(C)]
pub struct Stamp {
    halves: [u32; 2],
}

#[repr(C)]
pub struct Span {
    start: u32,
}

#[repr(C)]
pub struct Hooks {
    before: Visitor,
    weight: u32,
    tag: [u8; 3],
}

pub struct Loose {
    small: u8,
    large: u32,
}

#[repr(C)]
pub struct options {
    path: *const c_char,
    level: i32,
}

/// A safe wrapper, which is only named like the C struct.
pub struct node(Box<Node>);

macro_rules! declare {
    ($($name:ident($($argument:ident: $type:ty),*);)*) => {
        extern "C" { $(pub fn $name($($argument: $type),*);)* }
    };
}

declare! {
    bad_width(id: Id);
    bad_sign(count: c_int);
}

unsafe extern "C" {
    pub static shapes_count: u32;
    pub static shapes_name: *const c_char;

    pub fn good_open(name: *const u8, length: usize, fresh: bool) -> Handle;
    pub fn good_walk(canvas: Handle, first: &mut Node, visit: Visitor, style: Fill) -> c_int;
    pub fn good_log(format: *const c_char, ...) -> c_int;
    #[link_name = concat!("good_", "renamed")]
    pub safe fn good_scale(scale: f64);
    #[cfg(windows)]
    pub fn good_elsewhere();
    pub fn good_rows(rows: *mut [f32; 4]);
    pub fn strlen(text: *const c_char) -> usize;

    pub fn bad_count(first: c_int) -> c_int;
    pub fn bad_float(scale: u64);
    pub fn bad_pointer(value: usize);
    pub fn bad_pointee(value: *mut u32);
    pub fn bad_variadic(format: *const c_char, value: c_int) -> c_int;
    pub fn bad_result() -> c_int;
    pub fn bad_fill() -> Fill;
    pub fn bad_status() -> Fill;
    pub fn bad_callback(visit: Option<extern "C" fn(*mut c_void, i64)>);
    #[allow(improper_ctypes)]
    pub fn bad_abi(visit: fn(*mut c_void, i32));
    pub fn bad_inline() -> c_int;
    pub fn bad_close(canvas: *mut *mut Canvas);
    pub fn bad_digest(out: &mut [u8; 16]);
    pub fn bad_absent();
    #[cfg(feature = "extra")]
    pub fn bad_extra(value: i32);
    pub fn maybe_name() -> NonNull<c_char>;
    #[allow(improper_ctypes)]
    pub fn use_records(a: *mut Point, b: *mut Stamp, c: *mut Span, d: *mut Hooks, e: *mut Loose, f: Cap);
}

pub fn call_a_private_declaration() -> String {
    extern "C" {
        fn bad_undeclared(value: i8);
    }
    format!("{:?}", bad_undeclared as *const ())
}

#[no_mangle]
extern "C" fn shapes_panic() {
    panic!("the C gave up");
}
