//! Functions whose code runs outside the two back ends, in batch operators. Those in Python do.

use std::collections::VecDeque;
use std::fmt::Debug;
use std::sync::Arc;

use firesteel_types::{
    Batch, BatchOperator, DataType, Emit, Error, OpenOperator, OperatorRecipe, Result, Settings,
    TaskContext, Value, wire,
};

use crate::DeclaredColumn;
use crate::unresolved::{Expression, TableLayout};

#[derive(Clone, Debug)]
pub enum External {
    Scalar(Arc<dyn ValueFunction>),
    /// It has one argument: an array with a struct of the call's arguments for each row of a group.
    /// A field's name is that of its parameter, or else its position. NULL must give NULL.
    Aggregate(Arc<dyn ValueFunction>),
    Table(Arc<dyn TableFunction>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ExternalArgument {
    /// That of its parameter, if it is passed by name.
    pub name: Option<Arc<str>>,
    /// For a table, a struct of its columns.
    pub data_type: DataType,
    /// Only a table function is told of constants.
    pub constant: Option<Value>,
    pub is_table: bool,
}

pub trait ValueFunction: Debug + Send + Sync {
    /// Equal for two that run the same code in the same way.
    fn identity(&self) -> u128;

    fn result(&self) -> &DataType;

    fn is_deterministic(&self) -> bool;

    /// Gets a column for each of `args`, and emits one value for each row, in their order.
    fn operator(
        &self,
        args: &[ExternalArgument],
        settings: &Settings,
    ) -> Result<Arc<dyn BatchOperator>>;
}

pub trait TableFunction: Debug + Send + Sync {
    fn shape(&self, args: &[ExternalArgument], settings: &Settings) -> Result<CallShape>;

    /// Gets a column for each of `args`. `shape` is what [`Self::shape`] has answered.
    fn operator(
        &self,
        args: &[ExternalArgument],
        shape: &CallShape,
        feed: Feed,
        settings: &Settings,
    ) -> Result<Arc<dyn BatchOperator>>;
}

/// What a table function gives for a call, and what it asks of its table argument.
#[derive(Clone, Debug, Default)]
pub struct CallShape {
    pub columns: Vec<DeclaredColumn>,
    pub layout: TableLayout,
    /// Unless there are none, these take the place of the table's columns.
    pub select: Vec<Expression>,
    /// Whatever else the function has worked out for this call.
    pub state: Arc<[u8]>,
}

/// How the operator of a table function gets and gives its rows.
pub enum Feed {
    /// It emits the function's rows. Columns of these types follow the arguments, and where their
    /// values change, another partition begins.
    Partitions(Vec<DataType>),
    /// It emits an array of structs for each row, in their order.
    Lateral,
}

/// Gives the first columns to an operator that emits one value for each row, and emits that value
/// with the other columns after it.
#[derive(Debug)]
pub struct PassingOn {
    pub operator: Arc<dyn BatchOperator>,
    pub arguments: usize,
}

impl PassingOn {
    /// The [kind](OperatorRecipe::kind) of its recipe.
    pub const KIND: &str = "passing on";

    /// `make` gives the operator within it.
    pub fn of_recipe(
        state: &[u8],
        make: impl FnOnce(&OperatorRecipe) -> Result<Arc<dyn BatchOperator>>,
    ) -> Result<Self> {
        let (within, arguments) = wire::decode(state)?;
        Ok(Self { operator: make(&within)?, arguments })
    }
}

impl BatchOperator for PassingOn {
    fn describe(&self) -> String {
        self.operator.describe()
    }

    fn open(&self, task: &TaskContext) -> Result<Box<dyn OpenOperator>> {
        let (operator, waiting) = (self.operator.open(task)?, Waiting::default());
        Ok(Box::new(OpenPassingOn { operator, arguments: self.arguments, waiting }))
    }

    fn recipe(&self) -> Result<OperatorRecipe> {
        let state = wire::encode(&(self.operator.recipe()?, self.arguments))?;
        Ok(OperatorRecipe { kind: Self::KIND.to_owned(), state })
    }
}

struct OpenPassingOn {
    operator: Box<dyn OpenOperator>,
    arguments: usize,
    waiting: Waiting,
}

impl OpenOperator for OpenPassingOn {
    fn push(&mut self, mut batch: Batch, emit: Emit<'_>) -> Result<()> {
        let others = Batch { columns: batch.columns.split_off(self.arguments), rows: batch.rows };
        self.waiting.0.push_back(others);
        self.operator.push(batch, &mut |values| self.waiting.pair(&values, emit))
    }

    fn finish(self: Box<Self>, emit: Emit<'_>) -> Result<()> {
        let Self { operator, mut waiting, .. } = *self;
        operator.finish(&mut |values| waiting.pair(&values, emit))?;
        if waiting.0.is_empty() { Ok(()) } else { Err(miscounted("fewer")) }
    }
}

/// The other columns of the rows whose values have not come yet.
#[derive(Default)]
struct Waiting(VecDeque<Batch>);

impl Waiting {
    fn pair(&mut self, values: &Batch, emit: Emit<'_>) -> Result<()> {
        let mut done = 0;
        while done < values.rows {
            let others = self.0.pop_front().ok_or_else(|| miscounted("more"))?;
            let rows = others.rows.min(values.rows - done);
            if rows < others.rows {
                self.0.push_front(others.slice(rows, others.rows - rows));
            }
            let columns = [values.slice(done, rows).columns, others.slice(0, rows).columns];
            emit(Batch { columns: columns.concat(), rows })?;
            done += rows;
        }
        Ok(())
    }
}

fn miscounted(comparison: &str) -> Error {
    let message = format!("A function has given {comparison} values than it was given rows.");
    Error::new("FAILED_EXECUTE_UDF", message)
}
