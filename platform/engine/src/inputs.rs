use inquest_declaration::{Declaration, ValueType};
use inquest_policies::{Address, Family, Network, Subject, Warden, closest};
use inquest_transaction::{Pasted, Submission};
use serde_json::{Map, Value};

/// A run's inputs: every declared one, checked and in its type's one spelling.
#[derive(Clone, Debug)]
pub struct Inputs {
    pub(crate) values: Map<String, Value>,
    subjects: Vec<(String, Subject)>,
    transactions: Vec<Pasted>,
    /// The transactions and hashes that are not defaults, with their inputs' names.
    users_transactions: Vec<(String, Submission)>,
}

/// An input that is missing, unknown or wrong.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct InputError {
    /// The cause.
    pub message: String,
    /// The fix.
    pub hint: String,
}

impl Inputs {
    /// Checks what the user gave against the declaration, and fills in defaults.
    pub fn bind(declaration: &Declaration, given: &Map<String, Value>) -> Result<Self, InputError> {
        let names = || declaration.inputs.keys().map(String::as_str);
        if let Some(unknown) = given.keys().find(|name| !declaration.inputs.contains_key(*name)) {
            let hint = match closest(unknown, names()) {
                Some(name) => format!("did you mean `{name}`?"),
                None if declaration.inputs.is_empty() => "it takes no inputs".into(),
                None => format!("its inputs are {}", names().collect::<Vec<_>>().join(", ")),
            };
            return Err(InputError { message: format!("{} has no input named {unknown:?}", declaration.name), hint });
        }
        let mut inputs =
            Self { values: Map::new(), subjects: Vec::new(), transactions: Vec::new(), users_transactions: Vec::new() };
        for (name, input) in &declaration.inputs {
            let wrong = |cause: &dyn std::fmt::Display, hint: &str| InputError {
                message: format!("input `{name}`: {cause}"),
                hint: hint.to_owned(),
            };
            let usage = format!("give it as --input {name}=<{}>", input.input_type);
            let value = given.get(name).filter(|value| !value.is_null()).or(input.default.as_ref());
            let mut leaves = Vec::new();
            let value = match (value.ok_or_else(|| wrong(&"it is required", &usage))?, input.input_type.value_type()) {
                (Value::Null, _) => Value::Null,
                (Value::String(text), Some(ValueType::Address)) if let Err(error) = text.parse::<Subject>() => {
                    return Err(wrong(&error, error.hint()));
                }
                (value, Some(ValueType::Transaction)) => {
                    let pasted = Pasted::read(value, None).map_err(|error| wrong(&error, error.hint))?;
                    let value = pasted.submission.to_value();
                    inputs.transactions.push(pasted);
                    leaves.push((ValueType::Transaction, value.clone()));
                    value
                }
                (value, _) => {
                    let normalised;
                    (normalised, leaves) = input.normalise(value).map_err(|cause| wrong(&cause, &usage))?;
                    normalised
                }
            };
            for (value_type, leaf) in leaves {
                match value_type {
                    ValueType::Address => {
                        let subject = leaf.as_str().and_then(|text| text.parse().ok());
                        inputs.subjects.extend(subject.map(|subject| (name.clone(), subject)));
                    }
                    // A default is the creator's word, not the user's, so it opens no scope.
                    ValueType::Bytes32 | ValueType::Transaction if input.default.as_ref() != Some(&value) => {
                        let given = value_type.normalise(&leaf).ok().and_then(|it| Submission::from_value(&it).ok());
                        inputs.users_transactions.extend(given.map(|given| (name.clone(), given)));
                    }
                    _ => {}
                }
            }
            inputs.values.insert(name.clone(), value);
        }
        Ok(inputs)
    }

    /// Each one's value, in which no signature is left.
    pub fn values(&self) -> &Map<String, Value> {
        &self.values
    }

    /// The addresses among them.
    pub fn addresses(&self) -> impl Iterator<Item = Address> + '_ {
        self.subjects.iter().map(|(_, subject)| subject.address)
    }

    /// The networks that links and prefixes among them name.
    pub fn networks(&self) -> impl Iterator<Item = &'static Network> + '_ {
        let of_transactions = self.transactions.iter().filter_map(|pasted| pasted.network);
        self.subjects.iter().filter_map(|(_, subject)| subject.network).chain(of_transactions)
    }

    /// The transactions among them.
    pub fn transactions(&self) -> impl Iterator<Item = &Submission> {
        self.transactions.iter().map(|pasted| &pasted.submission)
    }

    /// The family of the first address or transaction among them.
    pub fn family(&self) -> Option<Family> {
        self.addresses().map(|address| address.family()).chain(self.transactions().map(Submission::family)).next()
    }

    pub(crate) fn users_transactions(&self) -> impl Iterator<Item = &(String, Submission)> {
        self.users_transactions.iter()
    }

    pub(crate) fn admit_to(&self, warden: &mut Warden) {
        for (name, subject) in &self.subjects {
            warden.admit_input(name, subject.address);
        }
        for (name, submission) in &self.users_transactions {
            submission.addresses().into_iter().for_each(|address| warden.admit_input(name, address));
            if let Submission::EvmHash { hash, .. } = submission {
                warden.admit_input_transaction(*hash);
            }
        }
    }
}
