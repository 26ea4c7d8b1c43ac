//! nagapipe's intermediate representation, in which all work on vertices and pixels is written.
//!
//! A [`Routine`] describes what *one lane* does, and runs on `lanes` of them at once. Nothing here knows a register's
//! width: [`Analysis`] finds which values are the same in every lane and which branches are taken together, and the
//! JIT turns the rest into vectors and masks.
//!
//! ```
//! use nagapipe::internal::ir::{Builder, Sharing};
//!
//! let routine = Builder::build("halve", 16, |f| {
//!     let numbers = f.args().pointer(0).memory(Sharing::Owned);
//!     let x = f.var(numbers.load::<f32>(f.lane() * 4));
//!     f.repeat(|exit| {
//!         f.exit_if(x.get().lt(1.0), exit);
//!         x.set(x.get() * 0.5);
//!     });
//!     numbers.store(f.lane() * 4, x.get());
//! });
//! println!("{}", routine.optimize());
//! ```
//!
//! # What lanes see
//!
//! - Arithmetic and loads run in every lane, active or not, so an address must be valid in all of them or have a
//!   limit. Stores, atomics and assignments to variables take effect in active lanes alone.
//! - Every operation is exact or correctly rounded, so a lane's result depends on nothing but its inputs. Code that
//!   branches on [`Bool::any`] must compute the same on both paths to keep that true.
//!
//! # Life of a routine
//!
//! [`Builder`] records statements over mutable variables. [`Routine::optimize`] turns those into SSA form, folding,
//! sharing, hoisting and unrolling as it goes, and drops what is unused: write the plain formula and compute all four
//! channels. [`Routine::verify`] checks either form, and [`Routine::interpret`] runs it.

mod analysis;
mod build;
mod evaluate;
mod instrument;
mod interpret;
mod op;
mod optimize;
mod print;
mod routine;
mod shape;
mod source_line;
mod verify;
mod writer;

pub use analysis::Analysis;
pub use build::{Bool, Builder, Bundle, F32, I32, I64, Memory, Operand, Private, Scalar, U32, Val, Var, Word};
pub use instrument::{Cost, Counters, Debts, UNCOUNTED};
pub use interpret::Fault;
pub use op::{Access, Atomic, Binary, Locality, Op, Ordering, Sharing, Type, Unary, Unit, Value, ZERO_BYTE};
pub use routine::{Def, Label, Routine, Stmt, Subroutine, SubroutineId, VarId, WATCH_BYTES};
pub use shape::Shape;
pub use source_line::SourceLine;
pub use verify::Violation;
