//! Expressions, a column at a time.

use std::ops::Range;

use bumpalo::Bump;
use firesteel_functions::{Kernel, Nulls};
use firesteel_plan::stages::LookupId;
use firesteel_plan::{Bound, BoundOp, Input};
use firesteel_types::{
    Column, ColumnBuilder, Datum, Native, Repr, Result, ScalarBuffer, Value, match_repr,
    match_values, with_stack,
};

use super::chunk::{Chunk, Stored};
use super::chunk_size::{ChunkSizes, bytes_of_copy};
use super::tabulate::Tabulations;
use crate::is_cheap;
use crate::selection::{compose, flags_where, of_flags};

/// Up to this many cheap conditions and values, evaluating all beats picking out rows for each.
const ARGUMENTS_OF_A_SHORT_CASE: usize = 12;

#[derive(Clone, Copy)]
pub(super) struct Evaluator<'a> {
    pub input: &'a dyn Fn(Input) -> Value,
    pub lookup: &'a dyn Fn(LookupId) -> Column,
    pub tabulations: &'a Tabulations,
    pub sizes: &'a ChunkSizes,
}

impl Evaluator<'_> {
    pub fn evaluate_all(&self, exprs: &[Bound], chunk: &Chunk<'_>) -> Result<Vec<Column>> {
        exprs.iter().map(|expr| self.evaluate(expr, chunk)).collect()
    }

    /// The positions of the rows for which `condition` is true.
    pub fn select(&self, condition: &Bound, chunk: &Chunk<'_>) -> Result<Vec<u32>> {
        Ok(of_flags(&flags_where(&self.evaluate(condition, chunk)?, true)))
    }

    pub fn evaluate(&self, expr: &Bound, chunk: &Chunk<'_>) -> Result<Column> {
        with_stack(|| self.evaluate_node(expr, chunk))
    }

    fn evaluate_node(&self, expr: &Bound, chunk: &Chunk<'_>) -> Result<Column> {
        let first = || self.evaluate(&expr.args[0], chunk);
        match &expr.op {
            BoundOp::Column(id) => chunk.column_if(*id, &|bytes| self.sizes.check(bytes)),
            BoundOp::Literal(value) => Ok(Column::repeat(value.datum(), expr.repr(), chunk.rows)),
            BoundOp::Input(input) => {
                Ok(Column::repeat((self.input)(*input).datum(), expr.repr(), chunk.rows))
            }
            BoundOp::Call { kernel, nulls, is_pure, item_loop, .. } => {
                let args = self.evaluate_all(&expr.args, chunk)?;
                if !is_pure {
                    self.sizes.commit();
                }
                let call =
                    |args: &[Column], rows| call(expr, &**kernel, *nulls, args, rows, self.sizes);
                let quickly = match item_loop {
                    Some(item_loop) => self.run_loop(item_loop, expr, &args, chunk),
                    None if *is_pure => self.tabulations.look_up(expr, *nulls, &args, call),
                    None => None,
                };
                let result = quickly.map_or_else(|| call(&args, chunk.rows), Ok);
                let result = result.map_err(|it| it.at(expr.span))?;
                if makes_strings(expr) {
                    self.sizes.note(&result);
                }
                Ok(result)
            }
            BoundOp::And => self.connect(&expr.args, false, chunk),
            BoundOp::Or => self.connect(&expr.args, true, chunk),
            BoundOp::Not => {
                let Column { values, valid } = first()?;
                Ok(Column { values: flags_where(&values.into(), false).into(), valid })
            }
            BoundOp::IsNull => Ok(null_flags(&first()?).into()),
            BoundOp::Case => self.case(expr, chunk),
            BoundOp::Coalesce => self.coalesce(expr, chunk),
            BoundOp::Let(id) => {
                let scope = chunk.child(None, Stored::Nothing);
                scope.define(*id, first()?);
                self.evaluate(&expr.args[1], &scope)
            }
            BoundOp::Lookup(id) => {
                let (codes, entries) = (first()?, (self.lookup)(*id));
                let last = entries.len() as u32 - 1;
                let positions: Vec<_> = codes
                    .values
                    .to_ints::<i32>()
                    .iter()
                    .map(|code| (*code as u32).min(last))
                    .collect();
                let found = entries.take(&positions);
                Ok(Column { valid: all_valid([&found, &codes]), values: found.values })
            }
        }
    }

    /// `AND` or `OR`: a term with the value `decisive` settles its row.
    fn connect(&self, terms: &[Bound], decisive: bool, chunk: &Chunk<'_>) -> Result<Column> {
        let (mut settled, mut unknown) = (vec![0_i8; chunk.rows], vec![0_i8; chunk.rows]);
        for (index, term) in terms.iter().enumerate() {
            if index == 0 || is_cheap(term) {
                let column = self.evaluate(term, chunk)?;
                settled
                    .iter_mut()
                    .zip(flags_where(&column, decisive))
                    .for_each(|(flag, now)| *flag |= now);
                if let Some(valid) = &column.valid {
                    unknown
                        .iter_mut()
                        .zip(valid.iter())
                        .for_each(|(flag, valid)| *flag |= valid ^ 1);
                }
                continue;
            }
            let open = of_flags(&settled.iter().map(|flag| flag ^ 1).collect::<Vec<_>>());
            if open.is_empty() {
                break;
            }
            let column = self.evaluate(term, &chunk.select(&open))?;
            open.iter()
                .zip(flags_where(&column, decisive))
                .for_each(|(at, now)| settled[*at as usize] = now);
            if let Some(valid) = &column.valid {
                open.iter()
                    .zip(valid.iter())
                    .for_each(|(at, valid)| unknown[*at as usize] |= valid ^ 1);
            }
        }
        let valid = unknown
            .contains(&1)
            .then(|| settled.iter().zip(&unknown).map(|(a, b)| a | (b ^ 1)).collect());
        settled.iter_mut().for_each(|flag| *flag ^= i8::from(!decisive));
        Ok(Column { values: settled.into(), valid })
    }

    fn case(&self, expr: &Bound, chunk: &Chunk<'_>) -> Result<Column> {
        let (branches, otherwise) = (expr.args.chunks_exact(2), &expr.args[expr.args.len() - 1]);
        if expr.repr() != Repr::Bytes
            && expr.args.len() <= ARGUMENTS_OF_A_SHORT_CASE
            && expr.args[1..].iter().all(is_cheap)
        {
            return branches.rev().try_fold(self.evaluate(otherwise, chunk)?, |result, branch| {
                let taken = flags_where(&self.evaluate(&branch[0], chunk)?, true);
                Ok(blend(&taken, &self.evaluate(&branch[1], chunk)?, &result, expr.repr()))
            });
        }
        let mut open: Vec<u32> = (0..chunk.rows as u32).collect();
        let mut parts = Vec::new();
        for branch in branches {
            let taken = flags_where(&self.evaluate(&branch[0], &chunk.select(&open))?, true);
            let rows = compose(&open, &of_flags(&taken));
            if !rows.is_empty() {
                open = compose(
                    &open,
                    &of_flags(&taken.iter().map(|flag| flag ^ 1).collect::<Vec<_>>()),
                );
                parts.push((self.evaluate(&branch[1], &chunk.select(&rows))?, rows));
            }
            if open.is_empty() {
                return interleave(parts, expr.repr(), chunk.rows);
            }
        }
        parts.push((self.evaluate(otherwise, &chunk.select(&open))?, open));
        interleave(parts, expr.repr(), chunk.rows)
    }

    fn coalesce(&self, expr: &Bound, chunk: &Chunk<'_>) -> Result<Column> {
        let mut open: Vec<u32> = (0..chunk.rows as u32).collect();
        let mut parts = Vec::new();
        for arg in &expr.args {
            let column = self.evaluate(arg, &chunk.select(&open))?;
            let still_null = compose(&open, &of_flags(&null_flags(&column)));
            parts.push((column, std::mem::replace(&mut open, still_null)));
            if open.is_empty() {
                break;
            }
        }
        interleave(parts, expr.repr(), chunk.rows)
    }
}

/// Whether the call `expr` makes strings or nested values, and does not only pick some.
pub(super) fn makes_strings(expr: &Bound) -> bool {
    matches!(expr.op, BoundOp::Call { .. }) && expr.repr() == Repr::Bytes && expr.access().is_none()
}

fn call(
    expr: &Bound,
    kernel: &dyn Kernel,
    nulls: Nulls,
    args: &[Column],
    rows: usize,
    sizes: &ChunkSizes,
) -> Result<Column> {
    /// The rows whose arguments are laid out together.
    const ROWS_AT_ONCE: usize = 64;
    if makes_strings(expr) {
        // A function of strings is likely to copy them.
        let is_text =
            |arg: &Bound| !arg.data_type.is_nested() && !matches!(arg.op, BoundOp::Literal(_));
        let strings = args.iter().zip(&expr.args).filter(|(_, arg)| is_text(arg));
        sizes.check(strings.map(|(column, _)| bytes_of_copy(column)).sum())?;
    }
    if !args.is_empty()
        && let Some(result) = kernel.batch(args)
    {
        let given = args.iter().filter(|_| nulls.propagates());
        return Ok(Column { valid: all_valid(given.chain([&result])), values: result.values });
    }
    let (mut results, mut arena) = (ColumnBuilder::new(expr.repr(), rows), Bump::new());
    let (width, valid) = (args.len(), all_valid(args.iter().filter(|_| nulls.propagates())));
    let mut values = vec![Datum::Null; width * ROWS_AT_ONCE.min(rows)];
    let mut bytes = 0;
    for first in (0..rows).step_by(ROWS_AT_ONCE) {
        let block = first..rows.min(first + ROWS_AT_ONCE);
        for (position, arg) in args.iter().enumerate() {
            if first == 0 || !matches!(expr.args[position].op, BoundOp::Literal(_)) {
                fill(values[position..].iter_mut().step_by(width), arg, block.clone());
            }
        }
        for (place, row) in block.enumerate() {
            if valid.as_ref().is_some_and(|valid| valid[row] == 0) {
                results.push(Datum::Null);
            } else {
                let result = kernel.call(&values[place * width..][..width], &arena)?;
                bytes += result.as_bytes().len();
                if bytes > sizes.allowance() {
                    sizes.check(bytes)?;
                }
                results.push(result);
                arena.reset();
            }
        }
    }
    results.finish()
}

fn fill<'a: 'v, 'v>(
    values: impl Iterator<Item = &'v mut Datum<'a>>,
    column: &'a Column,
    rows: Range<usize>,
) {
    let each = rows.zip(values);
    if column.valid.is_some() {
        return each.for_each(|(row, value)| *value = column.get(row));
    }
    match_values!(&column.values,
        numbers => each.for_each(|(row, value)| *value = numbers[row].datum()),
        strings => each.for_each(|(row, value)| *value = strings.get(row).into()));
}

fn all_valid<'a>(columns: impl IntoIterator<Item = &'a Column>) -> Option<ScalarBuffer<i8>> {
    let valid = columns.into_iter().filter_map(|column| column.valid.clone());
    valid.reduce(|a, b| a.iter().zip(b.iter()).map(|(a, b)| a & b).collect::<Vec<_>>().into())
}

fn null_flags(column: &Column) -> Vec<i8> {
    column.valid.as_ref().map_or_else(
        || vec![0; column.len()],
        |valid| valid.iter().map(|valid| valid ^ 1).collect(),
    )
}

/// `then` where `taken` is 1, and `otherwise` elsewhere. Not for strings.
fn blend(taken: &[i8], then: &Column, otherwise: &Column, repr: Repr) -> Column {
    fn pick<T: Copy>(taken: &[i8], then: &[T], otherwise: &[T]) -> Vec<T> {
        let rows = taken.iter().zip(then.iter().zip(otherwise));
        rows.map(|(taken, (a, b))| std::hint::select_unpredictable(*taken != 0, *a, *b)).collect()
    }
    let values = match_repr!(repr,
        T => pick(taken, &T::buffer(&then.values), &T::buffer(&otherwise.values)).into(),
        _ => unreachable!("strings are interleaved"));
    let validity =
        |column: &Column| column.valid.clone().unwrap_or_else(|| vec![1; taken.len()].into());
    let has_nulls = then.valid.is_some() || otherwise.valid.is_some();
    Column {
        values,
        valid: has_nulls.then(|| pick(taken, &validity(then), &validity(otherwise)).into()),
    }
}

/// Puts each part's values at its positions, which together cover all rows. Later parts win.
pub(super) fn interleave(
    mut parts: Vec<(Column, Vec<u32>)>,
    repr: Repr,
    rows: usize,
) -> Result<Column> {
    fn spread<T: Copy>(target: &mut [T], values: &[T], positions: &[u32]) {
        positions.iter().zip(values).for_each(|(at, value)| target[*at as usize] = *value);
    }
    if parts.len() == 1 {
        return Ok(parts.remove(0).0);
    }
    let values = match_repr!(repr, T => {
        let mut values = vec![T::default(); rows];
        parts.iter().for_each(|(part, positions)| spread(&mut values, &T::buffer(&part.values), positions));
        values.into()
    }, _ => {
        let mut values = vec![Datum::Null; rows];
        for (part, positions) in &parts {
            positions.iter().zip(part.iter()).for_each(|(at, value)| values[*at as usize] = value);
        }
        return ColumnBuilder::collect(repr, values);
    });
    let mut valid = vec![1; rows];
    if parts.iter().any(|(part, _)| part.valid.is_some()) {
        for (part, positions) in &parts {
            positions
                .iter()
                .enumerate()
                .for_each(|(row, at)| valid[*at as usize] = i8::from(!part.is_null(row)));
        }
    }
    Ok(Column { values, valid: valid.contains(&0).then(|| valid.into()) })
}
