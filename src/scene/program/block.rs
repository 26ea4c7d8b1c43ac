//! The layout of a uniform block, flattened to named vectors and matrices.

/// The largest uniform block that WebGPU promises.
pub const MAX_BLOCK_BYTES: u32 = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    F16,
    F32,
    I32,
    U32,
}

/// The place of one number in a block.
#[derive(Clone, Copy, Debug)]
pub struct Scalar {
    pub offset: usize,
    pub number: Number,
    pub column: usize,
    pub row: usize,
}

impl Scalar {
    /// Whether it is an integer that `value` would be cut to fit.
    pub fn would_cut(&self, value: f64) -> bool {
        match self.number {
            Number::F16 | Number::F32 => false,
            Number::I32 => f64::from(value as i32) != value,
            Number::U32 => f64::from(value as u32) != value,
        }
    }

    pub fn write(&self, block: &mut [u8], value: f64) {
        let bytes: &[u8] = match self.number {
            Number::F16 => &half::f16::from_f64(value).to_ne_bytes(),
            Number::F32 => &(value as f32).to_ne_bytes(),
            Number::I32 => &(value as i32).to_ne_bytes(),
            Number::U32 => &(value as u32).to_ne_bytes(),
        };
        block[self.offset..][..bytes.len()].copy_from_slice(bytes);
    }
}

/// A scalar, a vector or a matrix.
#[derive(Clone, Debug)]
pub struct Field {
    /// Such as `lights[0].position`.
    pub name: String,
    /// Column by column.
    pub scalars: Vec<Scalar>,
    /// Whether the shader may read it.
    pub used: bool,
}

impl Field {
    /// `strides` are the bytes from one column, and from one row, to the next.
    pub fn new(name: String, offset: usize, number: Number, [columns, rows]: [usize; 2], strides: [usize; 2]) -> Field {
        let places = (0..columns).flat_map(|column| (0..rows).map(move |row| (column, row)));
        let scalar =
            |(column, row)| Scalar { offset: offset + column * strides[0] + row * strides[1], number, column, row };
        Field { name, scalars: places.map(scalar).collect(), used: true }
    }

    pub fn is_matrix(&self) -> bool {
        self.scalars.iter().any(|scalar| scalar.column > 0)
    }

    /// Its name without indices, such as `lights[].position`.
    pub fn general_name(&self) -> String {
        self.name.split(['[', ']']).step_by(2).collect::<Vec<_>>().join("[]")
    }

    /// Whether it is `name`, or a part of `name`.
    pub fn is_within(&self, name: &str) -> bool {
        self.name.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    /// The variable that holds the fields, which may be put before their names. It may be empty.
    pub instance: String,
    pub fields: Vec<Field>,
    /// The initialisers of uniforms.
    pub defaults: Vec<(String, Vec<f64>)>,
    /// The size of the type, where that is known to end in padding.
    pub least_size: usize,
}

impl Block {
    pub fn size(&self) -> usize {
        let offsets = self.fields.iter().flat_map(|field| &field.scalars).map(|scalar| scalar.offset);
        (offsets.max().unwrap_or(0) + 4).max(self.least_size).next_multiple_of(16)
    }

    /// Where each of `values` goes if `name` is set to them.
    pub fn assign<'a>(&'a self, name: &str, values: &'a [f64]) -> impl Iterator<Item = (&'a Scalar, f64)> + use<'a> {
        self.select(name).into_iter().flat_map(|field| &self.fields[field].scalars).zip(values.iter().copied())
    }

    /// An array may be given in part, but a vector or a matrix only whole.
    pub fn check(&self, name: &str, values: &[f64]) -> Result<(), String> {
        if let Some((_, value)) = self.assign(name, values).find(|(scalar, value)| scalar.would_cut(*value)) {
            return Err(format!("it is an integer, which cannot hold {value}"));
        }
        let add = |total: &mut usize, field: usize| {
            *total += self.fields[field].scalars.len();
            Some(*total)
        };
        let totals: Vec<usize> = self.select(name).into_iter().scan(0, add).collect();
        match totals.last() {
            Some(total) if !totals.contains(&values.len()) => {
                Err(format!("it takes {total} numbers, not {}", values.len()))
            }
            _ => Ok(()),
        }
    }

    /// The indices of the fields that `name` covers.
    pub fn select(&self, name: &str) -> Vec<usize> {
        let within = |name: &str| -> Vec<usize> {
            (0..self.fields.len()).filter(|&at| self.fields[at].is_within(name)).collect()
        };
        let member = name.strip_prefix(&self.instance).and_then(|rest| rest.strip_prefix('.'));
        Some(within(name)).filter(|found| !found.is_empty()).or(member.map(within)).unwrap_or_default()
    }
}
