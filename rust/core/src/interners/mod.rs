//! Dictionaries that assign dense ids to strings and tuples, in insertion order.

mod label_interner;
mod label_table;
mod string_arena;
mod tuple_interner;

pub use label_interner::{LabelCopier, LabelInterner};
pub use string_arena::StringArena;
pub use tuple_interner::TupleInterner;
