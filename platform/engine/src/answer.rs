//! The agent's own answer: its response and its output fields.

use inquest_declaration::{OutputField, OutputFormat};
use serde_json::Value;

use crate::{
    Finding, FindingOrigin, ReportFinding, ReportOutput, ReportResponse, StepError,
    board::{Basis, TOP},
    compute::format,
    conclude::{Conclusion, MAX_LINE_CHARS},
    evaluate::{Absent, DEPENDENCY, Evaluator},
    text,
};

const MAX_RESPONSE_CHARS: usize = 8000;

/// What a declaration's `output` gives.
#[derive(Default)]
pub(crate) struct Answer {
    pub(crate) response: Option<ReportResponse>,
    pub(crate) outputs: Vec<ReportOutput>,
    /// One for each part that could not be made, where no step says so already.
    pub(crate) findings: Vec<ReportFinding>,
}

/// Whether a part is shown, and with what warning.
enum Standing {
    Shown(Option<String>),
    LeftOut,
}

impl Conclusion<'_> {
    pub(crate) fn answer(&self) -> Answer {
        let mut answer = Answer::default();
        if let Some(template) = &self.declaration.output.response {
            let mut evaluator = Evaluator::new(self.board, TOP);
            let (sentence, absent) = evaluator.sentence(template);
            if let Standing::Shown(reason) = self.standing("The response", absent, &evaluator.basis, &mut answer) {
                let text = text::cut(sentence.trim_end(), MAX_RESPONSE_CHARS);
                answer.response =
                    Some(ReportResponse { text, reason, evidence: self.evidence_behind(&evaluator.basis) });
            }
        }
        for field in &self.declaration.output.fields {
            let mut evaluator = Evaluator::new(self.board, TOP);
            let ((value, shown, unit), absent) = match evaluator.field(field) {
                Ok(parts) => (parts, None),
                Err(absent) => ((Value::Null, "not known".into(), None), Some(absent)),
            };
            let what = format!("The output {}", field.name);
            if let Standing::Shown(reason) = self.standing(&what, absent, &evaluator.basis, &mut answer) {
                answer.outputs.push(ReportOutput {
                    name: field.name.clone(),
                    label: field.label.clone(),
                    value,
                    text: text::cut(&shown, MAX_LINE_CHARS),
                    format: field.format,
                    unit,
                    reason,
                    evidence: self.evidence_behind(&evaluator.basis),
                });
            }
        }
        answer
    }

    fn standing(&self, what: &str, absent: Option<Absent>, basis: &Basis, answer: &mut Answer) -> Standing {
        match (absent, self.gap_behind(basis)) {
            (Some(Absent::Failed(error)), _) => {
                if error.code != DEPENDENCY {
                    let error = StepError::citing(&error.reason, self.cites_behind(basis));
                    let finding = Finding::not_checked("inquest.output", &format!("{what} could not be made"), error);
                    answer.findings.push(self.publish(finding, FindingOrigin::Tool));
                }
                Standing::Shown(Some(text::cut(&error.reason, MAX_LINE_CHARS)))
            }
            (Some(Absent::Skipped), None) => Standing::LeftOut,
            (_, gap) => Standing::Shown(gap),
        }
    }
}

impl Evaluator<'_> {
    /// A field's value for programs, its text for people, and its unit.
    fn field(&mut self, field: &OutputField) -> Result<(Value, String, Option<String>), Absent> {
        let value = self.evaluate(&field.value)?;
        let (value, shown) = match field.format {
            _ if value.is_null() => return Ok((Value::Null, text::shown(&value), None)),
            None => {
                let shown = text::shown(&text::abridged(&value));
                (value, shown)
            }
            Some(OutputFormat::Date) => {
                let time = format::time(&value, false)?;
                (time.to_string().into(), format::date(time, None)?)
            }
            Some(format) => {
                let (number, shown) = self.styled(&value, &field.style, format == OutputFormat::Currency)?;
                (number.into(), shown)
            }
        };
        let unit = match field.unit.as_ref().map(|unit| self.sentence(unit)) {
            Some((_, Some(absent))) => return Err(absent),
            unit => unit.map(|(unit, _)| text::foreign(&unit)),
        };
        let shown = match unit.as_deref() {
            None => shown,
            Some("%") => shown + "%",
            Some(unit) => format!("{shown} {unit}"),
        };
        Ok((value, shown, unit))
    }
}
