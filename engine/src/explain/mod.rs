//! `EXPLAIN`: the planner's phases as headed sections.

mod analyze;
mod pruning;

use std::time::Instant;

use firesteel_planner::{Query, cut_into_stages, explain as print, optimize, plan_physical};
use firesteel_runtime::Reuse;
use firesteel_sources::redact;

pub(crate) use self::analyze::analyze;
use crate::planning::{Analysis, Scope, prepare_job};
use crate::{QueryStats, Result};

/// What `DataFrame::explain` shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ExplainMode {
    /// The physical plan.
    #[default]
    Simple,
    /// The physical plan and the stages that it is cut into.
    Formatted,
    /// The query after each phase: parsed, analyzed, optimized, physical and in stages.
    Extended,
    /// The optimized plan, and the physical plan with its estimates and the candidates that lost.
    Cost,
    /// The stages and the code that is generated for them.
    Codegen,
    /// Runs the query and drops its rows. Shows the physical plan with the estimated and the real
    /// rows of each operator, and what each stage has taken.
    Analyze,
}

pub struct Explanation {
    pub text: String,
    /// Of the query, if it was run.
    pub stats: QueryStats,
}

pub fn explain(scope: &Scope, query: &Query, mode: ExplainMode) -> Result<Explanation> {
    let started = Instant::now();
    if mode == ExplainMode::Analyze {
        return analyze(scope, scope.analyze_closed(query)?, started, None);
    }
    let scope = &Scope { only_explains: true, ..scope.clone() };
    let text = phases(scope, query, scope.analyze(query)?, mode)?;
    Ok(Explanation { text, stats: QueryStats::default() })
}

fn section(heading: &str, body: &str) -> String {
    format!("== {heading} ==\n{}", body.trim_end())
}

/// The sections as one text, in which no key of a cipher is left.
fn shown(sections: &[String]) -> String {
    let text = sections.join("\n\n");
    if redact::calls_cipher(&text) { redact::without_strings(&text) } else { text }
}

/// `analysis` is that of `query`, or of a write of its rows.
pub(crate) fn phases(
    scope: &Scope,
    query: &Query,
    analysis: Analysis,
    mode: ExplainMode,
) -> Result<String> {
    use ExplainMode::{Codegen, Cost, Extended, Formatted};

    let Analysis { plan, mut context, .. } = analysis;
    let mut sections = Vec::new();
    let mut add = |heading: &str, body: String| sections.push(section(heading, &body));
    if mode == Extended {
        add("Parsed Logical Plan", query.to_string());
        add("Analyzed Logical Plan", print::logical(&plan));
    }
    let optimized = optimize(plan, &mut context)?;
    if matches!(mode, Extended | Cost) {
        add("Optimized Logical Plan", print::logical(&optimized));
    }
    let physical = plan_physical(&optimized, &context)?;
    match mode {
        Codegen => {}
        Cost => add("Physical Plan", print::costs(&physical)),
        _ => add("Physical Plan", print::physical(&physical)),
    }
    let job = cut_into_stages(&physical, &context)?;
    let pruned = (mode != Codegen).then(|| pruning::planned(&job, &context.resources));
    let pruned = pruned.transpose()?.flatten();
    if matches!(mode, Formatted | Extended | Codegen) {
        add("Stages", print::stages(&job));
        if mode == Codegen {
            let prepared = prepare_job(scope.session.runtime(), job, &context, Reuse::Once)?;
            add("Generated Code", prepared.explain_codegen()?);
        }
    }
    sections.extend(pruned);
    Ok(shown(&sections))
}
