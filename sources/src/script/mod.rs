//! The batch operator of `TRANSFORM`, which pipes lines through a command in each task.

mod added;
mod lines;
mod process;

use std::sync::{Arc, OnceLock};

use firesteel_types::{
    Batch, BatchOperator, Emit, Error, OpenOperator, OperatorRecipe, Result, TaskContext, wire,
};
use serde::{Deserialize, Serialize};

use self::added::WorkingFolder;
pub use self::added::{AddedFile, AddedFiles};
pub use self::lines::LineFormat;
use self::lines::Lines;
use self::process::Process;
use crate::redact;

/// A task takes a line of this many bytes however little memory it has.
const LONGEST_USUAL_LINE: u64 = 64 << 20;

/// Gets one column of lines that are not NULL, and emits the fields of the lines that are printed.
#[derive(Clone)]
pub struct Script(Arc<Shared>);

struct Shared {
    command: String,
    output: LineFormat,
    files: AddedFiles,
    /// It is made when the first task needs it, so planning leaves no trace.
    folder: OnceLock<Result<WorkingFolder>>,
}

#[derive(Serialize, Deserialize)]
struct Recipe<'a> {
    command: &'a str,
    output: LineFormat,
    /// The added files, as a tar archive.
    #[serde(serialize_with = "wire::in_one_piece")]
    files: &'a [u8],
}

impl Script {
    /// The [kind](OperatorRecipe::kind) of its recipe.
    pub const KIND: &str = "script";

    pub fn new(command: &str, output: LineFormat, files: AddedFiles) -> Self {
        let (command, folder) = (command.to_owned(), OnceLock::new());
        Self(Arc::new(Shared { command, output, files, folder }))
    }

    pub fn of_recipe(state: &[u8]) -> Result<Self> {
        let Recipe { command, output, files } = wire::decode(state)?;
        let script = Self::new(command, output, AddedFiles::default());
        let folder = WorkingFolder::unpack(files)?;
        script.0.folder.get_or_init(|| Ok(folder));
        Ok(script)
    }

    fn start(&self) -> Result<Process> {
        let folder = self.0.folder.get_or_init(|| self.0.files.working_folder());
        Process::start(&self.0.command, folder.as_ref().map_err(Error::clone)?.path())
    }
}

/// Without the command, which may have a password.
impl std::fmt::Debug for Script {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Script")
    }
}

impl BatchOperator for Script {
    fn describe(&self) -> String {
        format!("script '{}'", redact::without_passwords(&self.0.command))
    }

    fn open(&self, task: &TaskContext) -> Result<Box<dyn OpenOperator>> {
        let lines = Lines::new(self.0.output.clone(), task.memory.max(LONGEST_USUAL_LINE));
        Ok(Box::new(OpenScript { process: None, script: self.clone(), lines }))
    }

    fn recipe(&self) -> Result<OperatorRecipe> {
        let Shared { command, output, files, .. } = &*self.0;
        let recipe = Recipe { command, output: output.clone(), files: &files.packed()? };
        Ok(OperatorRecipe { kind: Self::KIND.to_owned(), state: wire::encode(&recipe)? })
    }
}

struct OpenScript {
    /// As in Spark, a task without rows runs nothing.
    process: Option<Process>,
    script: Script,
    lines: Lines,
}

impl OpenOperator for OpenScript {
    fn push(&mut self, batch: Batch, emit: Emit<'_>) -> Result<()> {
        let process = match &mut self.process {
            Some(process) => process,
            none => none.insert(self.script.start()?),
        };
        let mut input = Vec::new();
        for line in batch.columns[0].iter() {
            input.extend_from_slice(line.as_bytes());
            input.push(b'\n');
        }
        process.write(input, &mut |printed| self.lines.add(printed, emit))
    }

    fn finish(self: Box<Self>, emit: Emit<'_>) -> Result<()> {
        let Self { process, mut lines, script: _keeps_folder } = *self;
        let Some(process) = process else { return Ok(()) };
        process.finish(&mut |printed| lines.add(printed, emit))?;
        lines.finish(emit)
    }
}
