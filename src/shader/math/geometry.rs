//! Vectors and matrices. The slices of one call are not empty and have sizes that fit; a matrix is its columns.

use super::{Float, inverse_sqrt, multiply, multiply_add};

type Vector<'f> = Vec<Float<'f>>;

fn sum_of_products<'f>(pairs: impl IntoIterator<Item = (Float<'f>, Float<'f>)>) -> Float<'f> {
    let sum = pairs
        .into_iter()
        .fold(None, |sum, (a, b)| Some(sum.map_or_else(|| multiply(a, b), |sum| multiply_add(a, b, sum))));
    sum.expect("a vector has a component")
}

pub fn dot<'f>(a: &[Float<'f>], b: &[Float<'f>]) -> Float<'f> {
    sum_of_products(a.iter().copied().zip(b.iter().copied()))
}

pub fn length<'f>(v: &[Float<'f>]) -> Float<'f> {
    if let [only] = v { only.abs() } else { dot(v, v).sqrt() }
}

pub fn distance<'f>(a: &[Float<'f>], b: &[Float<'f>]) -> Float<'f> {
    length(&Vec::from_iter(a.iter().zip(b).map(|(&a, &b)| a - b)))
}

pub fn normalize<'f>(v: &[Float<'f>]) -> Vector<'f> {
    let scale = inverse_sqrt(dot(v, v));
    v.iter().map(|&x| x * scale).collect()
}

pub fn cross<'f>(a: &[Float<'f>], b: &[Float<'f>]) -> Vector<'f> {
    [(1, 2), (2, 0), (0, 1)].map(|(i, j)| multiply_add(a[i], b[j], -multiply(a[j], b[i]))).into()
}

pub fn face_forward<'f>(normal: &[Float<'f>], incident: &[Float<'f>], reference: &[Float<'f>]) -> Vector<'f> {
    let faces = dot(reference, incident).lt(0.0);
    normal.iter().map(|&x| faces.pick(x, -x)).collect()
}

pub fn reflect<'f>(incident: &[Float<'f>], normal: &[Float<'f>]) -> Vector<'f> {
    let scale = dot(normal, incident) * -2.0;
    incident.iter().zip(normal).map(|(&i, &n)| n.mul_add(scale, i)).collect()
}

pub fn refract<'f>(incident: &[Float<'f>], normal: &[Float<'f>], ratio: Float<'f>) -> Vector<'f> {
    let cosine = dot(normal, incident);
    let square = (ratio * ratio).mul_add(cosine.mul_add(cosine, -1.0), 1.0);
    let (scale, reflects) = (-ratio.mul_add(cosine, square.sqrt()), square.lt(0.0));
    incident.iter().zip(normal).map(|(&i, &n)| reflects.pick(i.constant(0.0), n.mul_add(scale, i * ratio))).collect()
}

pub fn matrix_times_vector<'f>(matrix: &[Float<'f>], v: &[Float<'f>]) -> Vector<'f> {
    let rows = matrix.len() / v.len();
    let row = |row: usize| {
        let mut pairs = Vec::from_iter(matrix.chunks(rows).map(|column| column[row]).zip(v.iter().copied()));
        // A point's last component is 1, and starting from it saves the one plain product.
        pairs.rotate_right(usize::from(v.len() == 4));
        sum_of_products(pairs)
    };
    (0..rows).map(row).collect()
}

pub fn transpose<T: Copy>(matrix: &[T], columns: usize) -> Vec<T> {
    let rows = matrix.len() / columns;
    (0..rows).flat_map(|row| matrix.chunks(rows).map(move |column| column[row])).collect()
}

/// The determinant without one column and one row, signed by their place.
fn cofactor<'f>(matrix: &[Float<'f>], column: usize, row: usize) -> Float<'f> {
    let size = matrix.len().isqrt();
    let kept = (0..matrix.len()).filter(|at| at / size != column && at % size != row);
    let minor = determinant(&Vec::from_iter(kept.map(|at| matrix[at])));
    if (column + row).is_multiple_of(2) { minor } else { -minor }
}

pub fn determinant<'f>(matrix: &[Float<'f>]) -> Float<'f> {
    match matrix {
        [only] => *only,
        _ => sum_of_products((0..matrix.len().isqrt()).map(|row| (matrix[row], cofactor(matrix, 0, row)))),
    }
}

pub fn inverse<'f>(matrix: &[Float<'f>]) -> Vector<'f> {
    let (size, scale) = (matrix.len().isqrt(), 1.0 / determinant(matrix));
    (0..matrix.len()).map(|at| cofactor(matrix, at % size, at / size) * scale).collect()
}
