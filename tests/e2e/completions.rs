//! `inquest completions`, in a real bash.

use std::process::Command;

use inquest_tests::Inquest;

/// Calls the function that the script registered, as bash does when Tab is pressed.
const PRESS_TAB: &str = r#"
source "$1"; shift
COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
registered=$(complete -p inquest); registered=${registered##*-F }
${registered%% *} inquest "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
echo "${COMPREPLY[*]}"
"#;

#[test]
fn bash_completes_commands_options_and_fixed_values() {
    // Completions must load in every new shell, whatever state the data folder is in.
    let inquest = Inquest::new().with_config("[nonsense]");
    let script = inquest.write("inquest.bash", inquest.run(&["completions", "bash"]).exits(0).stdout);
    for (typed, expected) in [
        ("inquest doc", "doctor"),
        ("inquest agent pub", "publish"),
        ("inquest report --cross", "--cross-check"),
        ("inquest report --network ba", "base base-sepolia"),
        ("inquest doctor -n demo", "demo demo-solana"),
        ("inquest watch add --network eth", "ethereum"),
        ("inquest inspect --fail-on cr", "critical"),
        ("inquest report --format mark", "markdown"),
        ("inquest agent new --template own", "owner-share"),
        ("inquest account create --scope pub", "publish"),
    ] {
        let mut bash = Command::new("bash");
        let output = bash.args(["-c", PRESS_TAB, "bash"]).arg(&script).args(typed.split(' ')).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stdout).trim(), expected, "{typed}: {output:?}");
    }
    for shell in ["zsh", "fish"] {
        inquest.run(&["completions", shell]).exits(0).says("base-sepolia");
    }
}
