//! A plan, for the person who is to approve it. What the approval binds is shown whole.

use inquest_engine::{Outcome, ReportFinding, text};

use super::{Page, inspection::whole, page::Entry};
use crate::{Plan, PlanStep, PlanStepStatus, Write};

impl From<&Plan> for Page {
    fn from(plan: &Plan) -> Self {
        let (mut page, summary) = (Self::default(), &plan.summary);
        page.title(format!("Plan {} is {}", summary.plan, summary.status.as_str()));
        summary.title.iter().for_each(|title| page.line(format!("Its submitter calls it {title:?}.")));
        page.line(format!("{}, valid until {:.0}.", text::count(plan.steps.len(), "step"), summary.expires_at));
        for (step, number) in plan.steps.iter().zip(1..) {
            show_step(&mut page, step, number);
        }
        page.line(plan.next.clone());
        page
    }
}

fn show_step(page: &mut Page, PlanStep { proposal, status, handover, outcome }: &PlanStep, number: usize) {
    let intent = &proposal.intent;
    let status = match status {
        PlanStepStatus::Waiting => "not started",
        PlanStepStatus::Started => "started",
        PlanStepStatus::Succeeded => "succeeded",
        PlanStepStatus::Failed => "FAILED",
    };
    let head = Entry {
        text: format!("Step {number}: {} {} on {}", intent.function, intent.version, intent.network),
        aside: format!("{status}; digest {}", intent.digest),
        details: intent.arguments.iter().map(|(name, value)| format!("{name}: {value}")).collect(),
        severity: None,
    };
    page.section(None, [head]);
    if let Some(outcome) = outcome {
        let aside = outcome.run.map(|run| format!("run {run}")).unwrap_or_default();
        let details = outcome.reply.iter().filter(|reply| !reply.is_empty()).cloned().collect();
        return page.section(Some("Outcome"), [Entry { aside, details, ..outcome.message.clone().into() }]);
    }
    page.section(Some("What the approval binds"), bound(proposal.write.as_ref()));
    let rehearsed = proposal.rehearsal.iter().flat_map(|rehearsal| &rehearsal.findings);
    page.section(Some("What the agent found"), rehearsed.filter_map(point));
    let earlier: Vec<_> = proposal.simulated_after.iter().map(ToString::to_string).collect();
    let basis = (!earlier.is_empty()).then(|| Entry::from(format!("On top of step {}", earlier.join(" and "))));
    let effects = proposal.effects.iter().flat_map(|effects| &effects.findings);
    page.section(Some("Simulated effects"), basis.into_iter().chain(effects.filter_map(point)));
    let for_wallet = handover.iter().filter(|handover| !handover.payload.is_null()).map(|handover| Entry {
        details: vec![text::typed(&handover.payload)],
        ..format!("As {}, with a limit of {} gas", handover.format.as_str(), handover.gas).into()
    });
    page.section(Some("For your wallet"), for_wallet);
}

fn bound(write: Option<&Write>) -> Vec<Entry> {
    match write {
        None => vec!["The call above. It only reads, and has not run yet".to_owned().into()],
        Some(Write::Transaction(call)) => {
            let transaction = &call.transaction;
            let (from, to) = (transaction.from.unwrap_or_default(), transaction.to.unwrap_or_default());
            let arguments = call.arguments.iter().map(|(name, value)| format!("  {name}: {value}"));
            let details = call.function.iter().cloned().chain(arguments).collect();
            vec![
                format!("Chain {}, from {from} to {to}", transaction.chain_id.unwrap_or_default()).into(),
                format!("Value {} ETH", text::amount(transaction.value, 18)).into(),
                Entry { details, ..format!("Data {}", transaction.data).into() },
            ]
        }
        Some(Write::Request(change)) => {
            let headers = change.headers.iter().map(|(name, value)| format!("{name}: {value}"));
            let details = headers.chain(change.body.lines().map(str::to_owned)).collect();
            let aside = "sent once; its effects cannot be simulated".into();
            vec![Entry { aside, details, ..format!("{} {}", change.method, change.url).into() }]
        }
    }
}

fn point(finding: &ReportFinding) -> Option<Entry> {
    let point = whole(finding);
    match finding.outcome {
        Outcome::Found => Some(point),
        Outcome::NotChecked => Some(Entry { text: format!("NOT CHECKED: {}", point.text), ..point }),
        Outcome::NotFound => None,
    }
}
