//! The comparison of depth tests, stencil tests and comparison samplers.

use super::state::Compare;
use crate::ir::{Bool, Scalar, Val};

impl Compare {
    pub fn test<'f, T: Scalar>(self, new: Val<'f, T>, stored: Val<'f, T>) -> Bool<'f> {
        match self {
            Self::Never => new.builder().constant(false),
            Self::Less => new.lt(stored),
            Self::Equal => new.eq(stored),
            Self::LessEqual => new.le(stored),
            Self::Greater => new.gt(stored),
            Self::NotEqual => new.ne(stored),
            Self::GreaterEqual => new.ge(stored),
            Self::Always => new.builder().constant(true),
        }
    }
}
