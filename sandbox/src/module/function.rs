//! What one function costs: its frame at run time, and the compiler's work.
//!
//! A unit of work is one or two microseconds, and up to 350 bytes, for the slowest code of each kind that was tried.

use wasmparser::{FuncValidator, FunctionBody, Operator, ValType, ValidatorResources};

use super::at_most;
use crate::ModuleError;

/// What a call holds besides its values: the return address and saved registers.
const FRAME_OVERHEAD_VALUES: u32 = 8;

const WORK_PER_INSTRUCTION: u64 = 3;
/// A division, or making a NaN canonical, becomes several instructions.
const WORK_PER_SEQUENCE: u64 = 20;
const WORK_PER_BRANCH: u64 = 40;
/// Bounds the compiler's memory, which it frees after each function.
const MAX_WORK: u64 = 1_500_000;
/// The compiler's time grows with the cube of this.
const MAX_NESTED_LOOPS: u64 = 50;

pub(super) struct Function {
    /// In values.
    pub(super) frame: u32,
    pub(super) work: u64,
}

impl Function {
    /// Validates it too.
    pub(super) fn measure(
        mut validator: FuncValidator<ValidatorResources>,
        body: &FunctionBody<'_>,
    ) -> Result<Self, ModuleError> {
        validator.read_locals(&mut body.get_binary_reader())?;
        let mut operators = body.get_operators_reader()?;
        let (mut operands, mut branches, mut work, mut open_loops) = (0, 0, 0, Vec::new());
        while !operators.eof() {
            let (operator, offset) = operators.read_with_offset()?;
            validator.op(offset, &operator)?;
            operands = validator.operand_stack_height().max(operands);
            branches += branches_of(&operator);
            let is_float =
                matches!(validator.get_operand_type(0), Some(Some(ValType::F32 | ValType::F64 | ValType::V128)));
            work += if is_float || is_division(&operator) { WORK_PER_SEQUENCE } else { WORK_PER_INSTRUCTION };
            let depth = validator.control_stack_height();
            open_loops.pop_if(|opened_at| *opened_at > depth);
            open_loops.extend(matches!(operator, Operator::Loop { .. }).then_some(depth));
            at_most(MAX_NESTED_LOOPS, open_loops.len() as u64, "or more loops within each other")?;
        }
        operators.finish()?;
        let frame = FRAME_OVERHEAD_VALUES + validator.len_locals() + operands;
        // The compiler follows each value along each branch.
        work += (branches + 1) * (WORK_PER_BRANCH + u64::from(frame));
        at_most(MAX_WORK, work, "units of work for the compiler in one function")?;
        Ok(Self { frame, work })
    }
}

fn is_division(operator: &Operator<'_>) -> bool {
    use Operator::*;
    matches!(operator, I32DivS | I32DivU | I32RemS | I32RemU | I64DivS | I64DivU | I64RemS | I64RemU)
}

/// The branches that an instruction compiles to, its checks of fuel, time and bounds included.
fn branches_of(operator: &Operator<'_>) -> u64 {
    use Operator::*;
    match operator {
        BrTable { targets } => u64::from(targets.len()) + 1,
        Block { .. } | If { .. } | Else | Br { .. } | BrIf { .. } | Return | Call { .. } | ReturnCall { .. } => 1,
        Loop { .. } | CallIndirect { .. } | ReturnCallIndirect { .. } | TableGet { .. } => 4,
        MemoryCopy { .. } | MemoryFill { .. } | MemoryInit { .. } | MemoryGrow { .. } => 4,
        TableCopy { .. } | TableFill { .. } | TableInit { .. } | TableGrow { .. } => 16,
        _ => 0,
    }
}
