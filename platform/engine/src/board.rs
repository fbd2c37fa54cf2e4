//! Where each step of a run stands. A step is one task, or one for each pass of the loops around it.

use std::{
    collections::{BTreeSet, HashMap},
    ops::Range,
};

use inquest_declaration::{Action, Declaration, Step};
use inquest_policies::{Family, Network};
use serde_json::{Value, json};

use crate::{
    Inputs, Outcome, Output, Side, StepError, Within, allowance::Allowance, compute::stopwatch::Stopwatch,
    step_report::label,
};

/// The frame of the declaration's own steps.
pub(crate) const TOP: usize = 0;

/// The tasks that a value was computed from, by their positions on the board.
pub(crate) type Basis = BTreeSet<usize>;

/// All that references can reach.
#[derive(Debug)]
pub(crate) struct Board<'d> {
    pub(crate) inputs: Value,
    pub(crate) network: Value,
    pub(crate) contract: Value,
    /// The transactions that the user gave, in canonical JSON.
    pub(crate) users_transactions: Vec<Value>,
    pub(crate) allowance: Allowance,
    pub(crate) stopwatch: Stopwatch,
    tasks: Vec<Task<'d>>,
    frames: Vec<Frame<'d>>,
}

/// One run of a step.
#[derive(Debug)]
pub(crate) struct Task<'d> {
    pub(crate) step: &'d Step,
    pub(crate) frame: usize,
    /// The task of the branch or loop that holds it.
    pub(crate) head: Option<usize>,
    pub(crate) within: Vec<Within>,
    /// Sorts tasks as their steps are written, with a loop's passes in turn.
    pub(crate) rank: Vec<usize>,
    pub(crate) state: State,
    /// What decided whether it runs.
    pub(crate) guard: Basis,
    /// What its arguments came from.
    pub(crate) used: Basis,
    /// The tasks that it holds, and what it collected.
    pub(crate) parts: Basis,
    /// Its place at the gateway, if it started a tool.
    pub(crate) desk: Option<usize>,
    pub(crate) fuel: Option<u64>,
}

#[derive(Debug)]
pub(crate) enum State {
    Waiting,
    /// Its tool or guest is at work.
    Running,
    Branching(Side),
    Looping {
        frames: Range<usize>,
        total: usize,
    },
    Ended(Ending),
}

/// How a step ended.
#[derive(Debug)]
pub(crate) enum Ending {
    Done(Output),
    Skipped,
    Failed(StepError),
}

/// The steps that share one set of names: those of the declaration, or of one pass. A branch opens no frame.
#[derive(Debug)]
struct Frame<'d> {
    names: HashMap<&'d str, usize>,
    pass: Option<Pass<'d>>,
}

/// One turn of a loop.
#[derive(Debug)]
pub(crate) struct Pass<'d> {
    /// The loop's task.
    pub(crate) each: usize,
    pub(crate) index: usize,
    pub(crate) item_name: &'d str,
    pub(crate) item: Value,
}

#[expect(clippy::indexing_slicing, reason = "only the board gives out positions, and it removes nothing")]
impl<'d> Board<'d> {
    pub(crate) fn new(declaration: &'d Declaration, inputs: &Inputs, network: &Network, stopwatch: Stopwatch) -> Self {
        let of_network = json!({
            "id": network.id,
            "chainId": network.chain_id().map(|id| id.to_string()),
            "evm": network.family() == Family::Evm,
            "solana": network.family() == Family::Solana,
        });
        let contract = declaration.contract.as_ref().map(|contract| {
            json!({ "address": contract.addresses.get(&network.id), "network": of_network, "abi": contract.abi })
        });
        let mut board = Self {
            inputs: inputs.values.clone().into(),
            network: of_network,
            contract: contract.unwrap_or_default(),
            users_transactions: inputs.users_transactions().map(|(_, submission)| submission.to_value()).collect(),
            allowance: Allowance::full(),
            stopwatch,
            tasks: Vec::new(),
            frames: vec![Frame { names: HashMap::new(), pass: None }],
        };
        board.add(&declaration.steps, TOP, None, &[], &[]);
        board
    }

    pub(crate) fn task(&self, position: usize) -> &Task<'d> {
        &self.tasks[position]
    }

    pub(crate) fn task_mut(&mut self, position: usize) -> &mut Task<'d> {
        &mut self.tasks[position]
    }

    pub(crate) fn len(&self) -> usize {
        self.tasks.len()
    }

    pub(crate) fn frame_count(&self) -> usize {
        self.frames.len()
    }

    /// Every task, in the order of the report.
    pub(crate) fn ranked(&self) -> Vec<&Task<'d>> {
        let mut tasks: Vec<_> = self.tasks.iter().collect();
        tasks.sort_by_key(|task| &task.rank);
        tasks
    }

    pub(crate) fn open_pass(&mut self, steps: &'d [Step], pass: Pass<'d>) {
        let (head, each) = (pass.each, self.task(pass.each));
        let place = Within { step: each.step.id.clone(), branch: None, pass: Some(pass.index as u32) };
        let (within, rank) = ([&each.within[..], &[place]].concat(), [&each.rank[..], &[pass.index]].concat());
        self.frames.push(Frame { names: HashMap::new(), pass: Some(pass) });
        self.add(steps, self.frames.len() - 1, Some(head), &within, &rank);
    }

    fn add(&mut self, steps: &'d [Step], frame: usize, head: Option<usize>, within: &[Within], rank: &[usize]) {
        for step in steps {
            let position = self.tasks.len();
            self.frames[frame].names.insert(&step.id, position);
            if let Some(head) = head {
                self.tasks[head].parts.insert(position);
            }
            self.tasks.push(Task {
                step,
                frame,
                head,
                within: within.to_vec(),
                rank: [rank, &[position]].concat(),
                state: State::Waiting,
                guard: Basis::new(),
                used: Basis::new(),
                parts: Basis::new(),
                desk: None,
                fuel: None,
            });
            let Action::If(branch) = &step.action else { continue };
            for (side, steps) in [(Side::Then, &branch.then), (Side::Else, &branch.otherwise)] {
                let place = Within { step: step.id.clone(), branch: Some(side), pass: None };
                self.add(steps, frame, Some(position), &[within, &[place]].concat(), rank);
            }
        }
    }

    /// The passes around a frame, innermost first.
    pub(crate) fn passes(&self, frame: usize) -> impl Iterator<Item = &Pass<'d>> {
        self.outwards(frame).filter_map(|frame| frame.pass.as_ref())
    }

    /// The task that a step's id means in this frame.
    pub(crate) fn find(&self, frame: usize, id: &str) -> Option<usize> {
        self.outwards(frame).find_map(|frame| frame.names.get(id).copied())
    }

    fn outwards(&self, frame: usize) -> impl Iterator<Item = &Frame<'d>> {
        let outer = |frame: &&Frame<'d>| frame.pass.as_ref().map(|pass| &self.frames[self.task(pass.each).frame]);
        std::iter::successors(Some(&self.frames[frame]), outer)
    }

    pub(crate) fn have_ended(&self, frame: usize, steps: &[String]) -> bool {
        steps.iter().filter_map(|id| self.find(frame, id)).all(|task| self.task(task).ending().is_some())
    }

    /// These tasks, and all that they rest on in turn.
    pub(crate) fn behind(&self, basis: &Basis) -> impl Iterator<Item = &Task<'d>> + use<'_, 'd> {
        let (mut reached, mut unvisited) = (basis.clone(), Vec::from_iter(basis.iter().copied()));
        while let Some(task) = unvisited.pop().map(|position| self.task(position)) {
            unvisited.extend(task.guard.iter().chain(&task.used).chain(&task.parts).filter(|it| reached.insert(**it)));
        }
        reached.into_iter().map(|position| self.task(position))
    }
}

impl Task<'_> {
    pub(crate) fn ending(&self) -> Option<&Ending> {
        if let State::Ended(ending) = &self.state { Some(ending) } else { None }
    }

    pub(crate) fn label(&self) -> String {
        label(&self.step.id, &self.within)
    }

    /// Why what rests on it may lack something.
    pub(crate) fn gap(&self) -> Option<String> {
        match self.ending()? {
            Ending::Failed(_) => Some(format!("it needs step {}, which failed", self.label())),
            Ending::Done(output) if output.findings.iter().any(|finding| finding.outcome == Outcome::NotChecked) => {
                Some(format!("step {} could not read everything", self.label()))
            }
            Ending::Done(output) if output.value.get("truncated") == Some(&true.into()) => {
                Some(format!("step {} stopped at its limit, and there is more", self.label()))
            }
            Ending::Done(_) | Ending::Skipped => None,
        }
    }
}
